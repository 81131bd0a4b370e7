#include "source/server.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "model/setback.hpp"

namespace spillway::source {
namespace {

void require_version(int version, int needed, std::string_view option) {
  if (version >= needed) return;
  throw Error(ErrorCode::unsupported_server,
              fmt::format("{} needs PostgreSQL {} or later, and this is {}", option, needed, version));
}

/// Each line of a history file is a timeline, the position at which it was left, and a remark.
std::map<std::uint32_t, Lsn> read_forks(std::string_view history) {
  std::map<std::uint32_t, Lsn> forks;
  for (const std::string_view line : model::split(history, '\n')) {
    const auto fields = model::split(model::trim(line), '\t');
    const auto timeline = fields.size() >= 2 ? model::parse_integer<std::uint32_t>(fields[0]) : std::nullopt;
    if (timeline) forks[*timeline] = Lsn::parse(fields[1]);
  }
  return forks;
}

}  // namespace

void check_settings(SideConnection& side, const Options& options) {
  const Result result =
      side.query("SELECT current_setting('wal_level'), current_setting('max_wal_senders'), pg_is_in_recovery()");
  Result::Fields settings = result.begin();
  if (const std::string level = settings.text(); level != "logical") {
    throw Error(
        ErrorCode::wal_level_too_low,
        fmt::format("wal_level is {}. Run ALTER SYSTEM SET wal_level = logical, and restart the server", level));
  }
  if (settings.number<int>() == 0) {
    throw Error(ErrorCode::unsupported_server, "max_wal_senders is 0. Raise it, and restart the server");
  }
  const int version = side.major_version();
  if (settings.flag() && version < 16) {
    throw Setback(Outlook::doubtful, ErrorCode::unsupported_server,
                  "this is a standby, and decoding from one needs PostgreSQL 16 or later. Connect to the primary");
  }
  if (options.origin == OriginFilter::local) require_version(version, 16, "the origin filter");
  if (options.failover_slot) require_version(version, 17, "failover_slot");
}

std::vector<std::string> find_publications(SideConnection& side, const std::vector<std::string>& names) {
  std::vector<std::string> existing;
  for (Result::Fields row : side.query("SELECT pubname FROM pg_publication ORDER BY 1")) existing.push_back(row.text());
  const auto has = [](const std::vector<std::string>& list, const std::string& name) {
    return std::find(list.begin(), list.end(), name) != list.end();
  };

  std::vector<std::string> found;
  for (const std::string& written : names) {
    const std::string name = has(existing, written) ? written : model::to_lower(model::trim(written));
    if (!has(existing, name)) {
      existing.resize(std::min<std::size_t>(existing.size(), 20));
      throw Error(
          ErrorCode::publication_missing,
          fmt::format("publication \"{}\" does not exist in this database, which has: {}. Correct the name, or run "
                      "CREATE PUBLICATION before the slot is made",
                      written, existing.empty() ? "none" : fmt::format("\"{}\"", fmt::join(existing, "\", \""))));
    }
    if (!has(found, name)) found.push_back(name);
  }
  return found;
}

Server identify(Connection& replication, const std::string& slot) {
  Server server{.is_standby = replication.is_standby()};
  const Result system = replication.query("IDENTIFY_SYSTEM");
  Result::Fields fields = system.begin();
  server.identity.system_id = fields.number<std::uint64_t>();
  server.identity.timeline = fields.number<std::uint32_t>();
  server.wal_end = fields.lsn();
  server.identity.database = fields.text();
  server.identity.slot = slot;
  if (server.identity.timeline == 1) return server;

  const Result history = replication.query(fmt::format("TIMELINE_HISTORY {}", server.identity.timeline));
  Result::Fields file = history.begin();
  file.text();  // its name
  server.forks = read_forks(file.text());
  return server;
}

std::uint32_t current_timeline(SideConnection& side) {
  const Result system = side.query("IDENTIFY_SYSTEM");
  Result::Fields fields = system.begin();
  fields.text();  // the system id
  return fields.number<std::uint32_t>();
}

Lsn wal_end(SideConnection& side) { return side.query(fmt::format("SELECT {}", wal_end_sql)).begin().lsn(); }

Visibility visibility(SideConnection& side) {
  constexpr std::string_view sql = R"(
    SELECT {}, xid(pg_snapshot_xmax(snapshot)), xid(running)
    FROM pg_current_snapshot() AS snapshot LEFT JOIN pg_snapshot_xip(snapshot) AS running ON true)";
  Visibility visibility;
  for (Result::Fields row : side.query(fmt::format(sql, wal_end_sql))) {
    visibility.wal_end = row.lsn();
    visibility.next = row.id<Xid>();
    visibility.running.push_back(row.id<Xid>());
  }
  return visibility;
}

std::vector<RelationId> dropped_among(SideConnection& side, const std::set<RelationId>& tables) {
  std::vector<std::uint32_t> ids;
  ids.reserve(tables.size());
  for (const RelationId table : tables) ids.push_back(model::raw(table));
  std::vector<RelationId> dropped;
  for (Result::Fields row :
       side.query(fmt::format("SELECT unnest('{{{}}}'::oid[]) EXCEPT SELECT oid FROM pg_class", fmt::join(ids, ",")))) {
    dropped.push_back(row.id<RelationId>());
  }
  return dropped;
}

std::optional<std::vector<Xid>> aborted_among(SideConnection& side, std::span<const Xid> subxids) {
  // pg_xact_status wants 64 bits: take the full id that is nearest to the next one.
  constexpr std::string_view sql = R"(
    SELECT xid, status FROM
      (SELECT pg_snapshot_xmax(pg_current_snapshot())::text::int8) AS current(next),
      unnest('{{{}}}'::int8[]) AS xid,
      pg_xact_status((next + ((xid - next + 2147483648) & 4294967295) - 2147483648)::text::xid8) AS status
    WHERE status = 'aborted' OR status IS NULL)";
  constexpr std::size_t batch_size = 10'000;

  std::vector<Xid> aborted;
  for (std::size_t first = 0; first < subxids.size(); first += batch_size) {
    std::vector<std::uint32_t> batch;
    for (const Xid xid : subxids.subspan(first, std::min(batch_size, subxids.size() - first))) {
      batch.push_back(model::raw(xid));
    }
    for (Result::Fields row : side.query(fmt::format(sql, fmt::join(batch, ",")))) {
      aborted.push_back(row.id<Xid>());
      if (row.text().empty()) return std::nullopt;
    }
  }
  return aborted;
}

}  // namespace spillway::source
