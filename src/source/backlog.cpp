#include "source/backlog.hpp"

#include <map>
#include <thread>
#include <vector>

#include <fmt/format.h>

#include "source/failures.hpp"

namespace spillway::source {

Backlog find_backlog(SideConnection& side, const BacklogQuery& query) {
  // Only a superuser may set temp_file_limit. A copy is not a failover slot, so it could overtake the standbys. One
  // slot is left free for others.
  constexpr std::string_view sql = R"(
    SELECT described.restart_lsn, described.confirmed_flush_lsn, pg_current_wal_flush_lsn(),
      CASE WHEN to_jsonb(held)->>'failover' = 'true' OR held.safe_wal_size < {retention} OR free_slots < 2
             OR EXISTS (SELECT FROM pg_locks WHERE transactionid = ANY ('{{{xids}}}')) THEN 0
           WHEN present_limit BETWEEN 0 AND {limit} THEN present_limit
           WHEN current_setting('is_superuser')::bool THEN {limit} END
    FROM pg_replication_slots AS held, pg_replication_slots AS described,
      pg_size_bytes(current_setting('temp_file_limit')) AS present_limit,
      (SELECT current_setting('max_replication_slots')::int - count(*) AS free_slots FROM pg_replication_slots) AS _
    WHERE held.slot_name = {held} AND held.active_pid = {holder} AND described.slot_name = {described})";
  std::vector<std::uint32_t> xids;
  for (const Xid xid : query.must_be_over) xids.push_back(model::raw(xid));
  const Result result = side.query(
      fmt::format(sql, fmt::arg("retention", query.extra_retention), fmt::arg("xids", fmt::join(xids, ",")),
                  fmt::arg("limit", query.file_limit / KiB * KiB), fmt::arg("held", literal(query.held_slot)),
                  fmt::arg("holder", query.holder), fmt::arg("described", literal(query.slot))));
  if (result.empty()) throw_link_lost("the slot is no longer held");
  Result::Fields row = result.begin();
  return {row.lsn(), row.lsn(), row.lsn(), row.number<std::uint64_t>()};
}

void await_release(SideConnection& side, std::span<const std::int32_t> holders) {
  using namespace std::chrono_literals;
  const std::string sql =
      fmt::format("SELECT FROM pg_replication_slots WHERE active_pid IN ({})", fmt::join(holders, ","));
  const Instant limit = Clock::now() + 1s;
  while (Clock::now() < limit && !side.query(sql).empty()) std::this_thread::sleep_for(2ms);
}

void release_wal(Connector& connector, const std::string& slot) {
  Connection connection = connector.connect();
  // Before these versions, advancing a slot could let vacuum remove catalog rows that an open transaction needs.
  const std::map<int, int> first_sound = {{14, 14'0018}, {15, 15'0013}, {16, 16'0009}, {17, 17'0005}};
  const auto needed = first_sound.find(connection.major_version());
  if (needed != first_sound.end() && PQserverVersion(connection.get()) < needed->second) return;
  // The slot is to be free by the time that a run ends.
  connector.cancel_if_stopped(connection, [&] {
    connection.query(fmt::format("{} SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn) "
                                 "FROM pg_replication_slots WHERE slot_name = {} AND NOT active",
                                 end_when_we_leave_sql, literal(slot)),
                     Clock::now() + std::chrono::minutes(1));
  });
}

}  // namespace spillway::source
