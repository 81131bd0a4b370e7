#include "source/slots.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <spdlog/logger.h>

#include "model/setback.hpp"
#include "source/server.hpp"

namespace spillway::source {
namespace {

std::string_view clauses(SlotKind kind) {
  // 14 has only the keyword form, and only the other can ask for failover.
  switch (kind) {
    case SlotKind::permanent: return "LOGICAL pgoutput NOEXPORT_SNAPSHOT";
    case SlotKind::failover: return "LOGICAL pgoutput (SNAPSHOT 'nothing', FAILOVER)";
    case SlotKind::temporary: return "TEMPORARY LOGICAL pgoutput NOEXPORT_SNAPSHOT";
    case SlotKind::snapshot: return "TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT";
  }
  return {};
}

struct Obstacle {
  Lsn wal_end;       ///< From before the rest was looked at.
  std::string pids;  ///< Of the transactions that are waited for.
  bool on_standby;
};

Obstacle find_obstacle(const Connection& replication, SideConnection& side) {
  const Result result = side.query(fmt::format(
      "SELECT {}, array_to_string(pg_blocking_pids({}), ', '), pg_is_in_recovery()", wal_end_sql, replication.pid()));
  Result::Fields fields = result.begin();
  return {fields.lsn(), fields.text(), fields.flag()};
}

void report(const Obstacle& obstacle, spdlog::logger& log) {
  if (!obstacle.pids.empty()) {
    log.warn("creating a slot waits for the open transaction of server process {} (0 is a prepared transaction)",
             obstacle.pids);
  } else if (obstacle.on_standby) {
    log.warn("creating a slot on a standby waits for the primary; SELECT pg_log_standby_snapshot() there hurries it");
  }
}

NewSlot await_slot(Connection& replication, SideConnection& side, spdlog::logger& log,
                   const std::function<void(Lsn)>& while_waiting) {
  using namespace std::chrono_literals;
  for (Instant next_report = Clock::now() + 1s;;) {
    if (const auto result = replication.await(Clock::now() + 250ms)) {
      Result::Fields fields = result->begin();
      fields.text();  // the name
      return {fields.lsn(), fields.text()};
    }
    const Obstacle obstacle = find_obstacle(replication, side);
    if (Clock::now() >= next_report) {
      report(obstacle, log);
      next_report = Clock::now() + 30s;
    }
    if (while_waiting && !obstacle.pids.empty()) while_waiting(obstacle.wal_end);
  }
}

}  // namespace

std::string slot_name(std::string_view written) {
  constexpr std::size_t longest = 63;
  std::string name = model::to_lower(model::trim(written));
  if (name.empty() || name.size() > longest ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw Error(ErrorCode::invalid_option,
                fmt::format("slot must be 1 to {} letters, digits and underscores, not \"{}\"", longest, written));
  }
  return name;
}

std::optional<SlotInfo> find_slot(SideConnection& side, const std::string& name) {
  // Columns that older versions lack are read through JSON.
  const Result result = side.query(fmt::format(R"(
    SELECT slot_name, plugin, database, restart_lsn, confirmed_flush_lsn, greatest({} - restart_lsn, 0), active_pid,
      coalesce(all_of_it->>'invalidation_reason', CASE WHEN wal_status = 'lost' THEN 'wal_removed'
                                                       WHEN all_of_it->>'conflicting' = 'true' THEN 'conflict' END),
      temporary, two_phase, (all_of_it->>'failover')::bool, (all_of_it->>'synced')::bool
    FROM pg_replication_slots AS slot, to_jsonb(slot) AS all_of_it WHERE slot_name = {})",
                                               wal_end_sql, literal(name)));
  if (result.empty()) return std::nullopt;
  Result::Fields row = result.begin();
  SlotInfo slot{row.text(), row.text(), row.text(), row.lsn(), row.lsn(), row.number<std::uint64_t>()};
  if (const auto pid = row.number<std::int32_t>(); pid != 0) slot.active_pid = pid;
  if (std::string reason = row.text(); !reason.empty()) slot.invalidated = std::move(reason);
  slot.temporary = row.flag();
  slot.two_phase = row.flag();
  slot.failover = row.flag();
  slot.synced = row.flag();
  return slot;
}

SlotKind slot_kind(const Options& options) noexcept {
  if (options.temporary_slot) return SlotKind::temporary;
  return options.failover_slot ? SlotKind::failover : SlotKind::permanent;
}

NewSlot make_slot(Connection& replication, SideConnection& side, const std::string& name, SlotKind kind,
                  spdlog::logger& log, const std::function<void(Lsn)>& while_waiting) {
  replication.send(fmt::format("CREATE_REPLICATION_SLOT {} {}", identifier(name), clauses(kind)));
  NewSlot slot;
  try {
    // Otherwise the server would go on to make a slot that nobody expects.
    side.connector().cancel_if_stopped(replication, [&] { slot = await_slot(replication, side, log, while_waiting); });
  } catch (const Error& error) {
    if (error.sqlstate() != "42710") throw;
    throw Setback(Outlook::passing, ErrorCode::slot_exists, error.message(), error.sqlstate());
  }
  return slot;
}

}  // namespace spillway::source
