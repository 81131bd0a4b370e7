#pragma once

#include <functional>
#include <memory>
#include <string>

#include <spillway/sink.hpp>
#include <spillway/stream.hpp>

#include "sinks/sql/database.hpp"

namespace spillway::sql {

struct MirrorOptions {
  std::string name;  ///< Empty for the slot's.
  TableName checkpoint_table;
  std::function<TableName(const TableName&)> target_of;
  std::function<std::unique_ptr<Database>()> connect;
};

/// The sink behind both SQL targets. Rows, schema changes and checkpoint commit together, once for each flush.
[[nodiscard]] std::unique_ptr<Sink> make_mirror(Stream& stream, MirrorOptions options);

}  // namespace spillway::sql
