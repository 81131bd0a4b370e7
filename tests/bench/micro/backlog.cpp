#include "backlog.hpp"

#include <cstdlib>
#include <map>
#include <stdexcept>

#include <fmt/format.h>

#include "values/hex.hpp"

namespace spillway::bench {
namespace {

constexpr std::string_view changes =
    "pg_logical_slot_peek_binary_changes(current_database(), null, null, 'proto_version', '1', 'publication_names', "
    "'p')";

std::int64_t wanted_rows() {
  const char* const rows = std::getenv("SPILLWAY_BENCH_ROWS");
  return rows == nullptr ? 100'000 : std::stoll(rows);
}

/// Each has a server of its own, or its slot would have to read through the others' WAL.
struct Hosted {
  explicit Hosted(std::int64_t rows_per_transaction) : backlog(cluster, rows_per_transaction) {}

  test::Cluster cluster{{.settings = {{"work_mem", "256MB"}}}};  // so that a peek's result stays in memory
  Backlog backlog;
};

std::map<std::int64_t, Hosted> backlogs;

}  // namespace

Backlog& Backlog::of(std::int64_t rows_per_transaction) {
  return backlogs.try_emplace(rows_per_transaction, rows_per_transaction).first->second.backlog;
}

void Backlog::drop_all() noexcept { backlogs.clear(); }

Backlog::Backlog(test::Cluster& cluster, std::int64_t rows_per_transaction)
    : db_(cluster), rows_(wanted_rows() / rows_per_transaction * rows_per_transaction) {
  db_.exec(
      "set timezone = 'UTC'; create table t (id bigint primary key, n int, amount numeric(12, 2), score float8, "
      "active bool, at timestamptz, ref uuid, note text); create publication p for table t");
  db_.create_slot(db_.name());
  db_.exec(fmt::format(
      "do $$ begin for i in 0..{0} loop insert into t select g, g % 9973, g / 7.0, g / 3.0, g % 3 = 0, "
      "clock_timestamp(), "
      "md5(g::text)::uuid, 'note ' || md5(g::text) from generate_series(i * {1} + 1, (i + 1) * {1}) g; commit; "
      "end loop; end $$",
      rows_ / rows_per_transaction - 1, rows_per_transaction));
  db_.exec("checkpoint");

  const auto hex_messages = db_.column(fmt::format("select encode(data, 'hex') from {}", changes));
  for (const std::string& hex : hex_messages) bytes_.append(hex.size() / 2, '\0');
  char* next = bytes_.data();
  for (const std::string& hex : hex_messages) {
    if (!values::decode_hex(hex, next)) throw std::runtime_error("the server sent something other than hex");
    next += messages_.emplace_back(next, hex.size() / 2).size();
  }
}

void Backlog::decode_on_server() {
  if (db_.value(fmt::format("select count(*) from {}", changes)) != std::to_string(messages_.size())) {
    throw std::runtime_error("the backlog has changed");
  }
}

void report_time_per_row(benchmark::State& state, std::int64_t rows) {
  using Counter = benchmark::Counter;
  state.counters[time_per_row] =
      Counter(static_cast<double>(rows), Counter::kIsIterationInvariantRate | Counter::kInvert);
}

}  // namespace spillway::bench
