#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include <spillway/sink.hpp>
#include <spillway/stream.hpp>

namespace spillway {

/// docs/mirrors.md says more about each.
struct SqliteSinkOptions {
  /// Created if missing, for its owner alone, and put in WAL mode.
  std::filesystem::path file{};
  /// Tells this stream's checkpoint from others in the same file. By default, the slot's name.
  std::string name{};
  /// Created if missing, together with a second table whose name has `_tables` added.
  std::string checkpoint_table = "spillway_checkpoint";
  /// Where a source table's rows go. By default `public.t` becomes `t`, and `sales.t` becomes `"sales.t"`.
  std::function<std::string(const TableName&)> target_of{};
};

/// A sink that keeps a copy of the published tables in a SQLite file, where each transaction takes effect exactly
/// once. It is for `stream` alone, which must outlive it. Throws `invalid_option`, and opens the file only when run.
/// Link `spillway::sqlite`.
[[nodiscard]] std::unique_ptr<Sink> make_sqlite_sink(Stream& stream, SqliteSinkOptions options);

}  // namespace spillway
