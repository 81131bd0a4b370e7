#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <benchmark/benchmark.h>

#include "support/database.hpp"

namespace spillway::bench {

/// Inserts into an 8-column table that wait in a slot of a real server, and the bytes that it sends for them.
class Backlog {
 public:
  /// Made on first use, with `SPILLWAY_BENCH_ROWS` rows, or 100,000.
  static Backlog& of(std::int64_t rows_per_transaction);
  /// Before `main` returns, while what stops a server still exists.
  static void drop_all() noexcept;

  Backlog(test::Cluster& cluster, std::int64_t rows_per_transaction);

  [[nodiscard]] std::int64_t rows() const noexcept { return rows_; }
  [[nodiscard]] const std::vector<std::string_view>& messages() const noexcept { return messages_; }
  /// All the messages, one after another.
  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

  /// Has the server decode it all once more, and send nothing.
  void decode_on_server();

 private:
  test::Database db_;
  std::int64_t rows_;
  std::string bytes_;
  std::vector<std::string_view> messages_;
};

/// Adds the counter by which benchmarks are compared: the time for each row.
void report_time_per_row(benchmark::State& state, std::int64_t rows);
inline constexpr const char* time_per_row = "per_row";

}  // namespace spillway::bench
