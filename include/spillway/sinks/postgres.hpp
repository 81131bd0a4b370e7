#pragma once

#include <functional>
#include <memory>
#include <string>

#include <spillway/sink.hpp>
#include <spillway/stream.hpp>

namespace spillway {

/// docs/mirrors.md says more about each.
struct PostgresSinkOptions {
  /// The target, in any form that `Options::conninfo` takes.
  std::string conninfo{};
  /// Tells this stream's checkpoint from others in the same target. By default, the slot's name.
  std::string name{};
  /// Created if missing, together with a second table whose name has `_tables` added.
  TableName checkpoint_table{.schema = "public", .name = "spillway_checkpoint"};
  /// Where a source table's rows go. By default, to the table of the same schema and name.
  std::function<TableName(const TableName&)> target_of{};
};

/// A sink that keeps a copy of the published tables in a PostgreSQL database, where each transaction takes effect
/// exactly once. It is for `stream` alone, which must outlive it. Throws `invalid_option`, and connects only when run.
/// Link `spillway::postgres`.
[[nodiscard]] std::unique_ptr<Sink> make_postgres_sink(Stream& stream, PostgresSinkOptions options);

}  // namespace spillway
