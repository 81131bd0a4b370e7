#include "snapshot/worker.hpp"

#include <fmt/format.h>

#include "source/failures.hpp"

namespace spillway::snapshot {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view release_locks = "ROLLBACK TO unlocked";

// Reading the catalogs shows the snapshot's past, and these functions show the present. It takes the part and its
// file, the table through which it is read and that table's name, and the row filters. Planning it for each table would
// take longer than to copy a small one.
constexpr std::string_view prepare_inspection = R"(
  SET plan_cache_mode = force_generic_plan;
  PREPARE inspect(oid, oid, oid, text, oid[]) AS
  SELECT pg_relation_filenode($1) = $2 AND $4::regclass = $3
    AND ($3 = $1 OR $3 IN (SELECT relid FROM pg_partition_ancestors($1))) AND NOT EXISTS (
      SELECT FROM pg_attribute WHERE attrelid = $3 AND attnum > 0 AND NOT attisdropped AND attname::text
        IS DISTINCT FROM (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3]),
    pg_relation_size($1) / current_setting('block_size')::int, pg_table_size($1), coalesce({}, 'true'))";

constexpr std::string_view row_filter_since_15 = R"(
  (SELECT string_agg('(' || pg_get_expr(prqual, prrelid) || ')', ' OR ') FROM pg_publication_rel WHERE oid = ANY ($5)))";

constexpr std::string_view lock_and_inspect = R"(
  SELECT {} {} AND ctid IS NULL AND xmin IS NULL LIMIT 0;
  EXECUTE inspect({}, {}, {}, {}, '{{{}}}'))";

// With any other plan, each range would read the whole table.
constexpr std::string_view scan_by_ctid =
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; "
    "SET LOCAL enable_tidscan = on; SET LOCAL max_parallel_workers_per_gather = 0";

std::string column_list(const Relation& relation) {
  std::vector<std::string> names;
  for (const Column& column : relation.columns()) names.push_back(source::identifier(column.name));
  return fmt::format("{}", fmt::join(names, ", "));
}

/// A lock that did not come in time, or a schema, table or column that is no longer there.
bool is_overtaken(std::string_view sqlstate) {
  return sqlstate == "55P03" || sqlstate == "3F000" || sqlstate == "42P01" || sqlstate == "42703";
}

}  // namespace

Worker::Worker(source::Connection connection, const std::string& snapshot) : connection_(std::move(connection)) {
  connection_.query(
      fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT {}; "
                  "SET lock_timeout = '1s'; {}; SAVEPOINT unlocked",
                  source::literal(snapshot),
                  fmt::format(prepare_inspection, connection_.major_version() < 15 ? "NULL" : row_filter_since_15)));
}

void Worker::use_database_encoding() {
  connection_.use_database_encoding();
  connection_.query("SAVEPOINT unlocked");  // so that unlocking does not undo the setting
}

Worker::Entrance Worker::find_entrance(const Relation& relation, RelationId id, const Part& part) {
  if (part.needs_ancestor) {
    // This locks the partition. Its bounds let the planner leave out the others, unless they are by hash.
    const std::string bounds = to_utf8(
        connection_.query(fmt::format("SELECT coalesce(pg_get_partition_constraintdef({}), 'true')", model::raw(id)))
            .begin()
            .text());
    if (bounds.find("satisfies_hash_partition(") == std::string::npos) {
      const std::string name = source::identifier(relation.schema()) + '.' + source::identifier(relation.name());
      return {relation.id(), name, fmt::format("FROM {} WHERE tableoid = {} AND ({})", name, model::raw(id), bounds)};
    }
  }
  return {id, part.sql_name, fmt::format("FROM ONLY {} WHERE true", part.sql_name)};
}

std::optional<Worker::Locked> Worker::lock(const PublishedTable& table, const Relation& relation, RelationId part) {
  const Part& surveyed = table.parts.at(part);
  try {
    const Entrance entrance = find_entrance(relation, part, surveyed);
    const source::Result result = connection_.query(
        fmt::format(lock_and_inspect, column_list(relation), entrance.rows, model::raw(part), surveyed.filenode,
                    model::raw(entrance.id), source::literal(entrance.sql_name), fmt::join(table.row_filters(), ",")));
    if (source::Result::Fields fields = result.begin(); fields.flag()) {
      return Locked{fields.number<std::uint32_t>(), fields.number<std::uint64_t>(),
                    fmt::format("{} AND ({})", entrance.rows, to_utf8(fields.text()))};
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::permission_denied) {
      throw Error(error.code(),
                  fmt::format("cannot copy {}: {}. The user needs USAGE on its schema, SELECT on it (or on the "
                              "published columns, ctid and xmin), and BYPASSRLS if it has row-level security",
                              surveyed.sql_name, error.message()),
                  error.sqlstate());
    }
    if (!is_overtaken(error.sqlstate())) throw;
  }
  unlock();
  return std::nullopt;
}

void Worker::unlock() { connection_.query(std::string(release_locks)); }

void Worker::copy(const Relation& relation, const Locked& locked, PageRange range,
                  std::optional<std::uint64_t> horizon) {
  std::string rows = fmt::format("{} AND ctid >= '({},0)'", locked.rows, range.first);
  if (range.end != PageRange::open_end) rows += fmt::format(" AND ctid < '({},0)'", range.end);
  if (horizon) rows += fmt::format(" AND age(xmin) <= age('{}'::xid8::xid)", *horizon);
  // Not query(): the server sends nothing until its buffer is full, and the other workers have rows waiting.
  connection_.send(
      fmt::format("{}; COPY (SELECT {} {}) TO STDOUT; {}", scan_by_ctid, column_list(relation), rows, release_locks));
  has_begun_ = false;
}

source::Connection::Copy Worker::read(std::string_view& line) {
  using Copy = source::Connection::Copy;
  has_begun_ = has_begun_ || connection_.await(Clock::now()).has_value();
  if (!has_begun_) return Copy::dry;
  const Copy outcome = connection_.read_copy(line);
  if (outcome == Copy::done && !connection_.await(Clock::now() + 1min)) source::throw_link_lost("a COPY did not end");
  if (outcome == Copy::data && connection_.transcoder() != nullptr) line = transcoded_ = to_utf8(line);
  return outcome;
}

std::string Worker::to_utf8(std::string_view text) {
  source::Transcoder* const transcoder = connection_.transcoder();
  return transcoder != nullptr ? transcoder->to_utf8(text) : std::string(text);
}

}  // namespace spillway::snapshot
