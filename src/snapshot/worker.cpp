#include "snapshot/worker.hpp"

#include <fmt/format.h>

#include "source/failures.hpp"

namespace spillway::snapshot {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view unlock = "ROLLBACK TO unlocked";

// Reading the catalogs shows the snapshot's past, and these functions show the present.
constexpr std::string_view lock_and_compare = R"(
  SELECT {columns} FROM ONLY {name} WHERE ctid IS NULL AND xmin IS NULL LIMIT 0;
  SELECT pg_relation_filenode({literal}::regclass) = {filenode} AND {literal}::regclass = {id} AND NOT EXISTS (
      SELECT FROM pg_attribute WHERE attrelid = {id} AND attnum > 0 AND NOT attisdropped AND attname::text
        IS DISTINCT FROM (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3]),
    pg_relation_size({id}) / current_setting('block_size')::int, pg_table_size({id}), {row_filter})";

constexpr std::string_view row_filter_of =
    "(SELECT string_agg('(' || pg_get_expr(prqual, prrelid) || ')', ' OR ') FROM pg_publication_rel WHERE oid IN ({}))";

// With any other plan, each range would read the whole table.
constexpr std::string_view scan_by_ctid =
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; "
    "SET LOCAL max_parallel_workers_per_gather = 0";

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
      fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT {}; SET lock_timeout = "
                  "'1s'; SAVEPOINT unlocked",
                  source::literal(snapshot)));
}

void Worker::use_database_encoding() {
  connection_.use_database_encoding();
  connection_.query("SAVEPOINT unlocked");  // so that unlocking does not undo the setting
}

std::optional<Worker::Locked> Worker::lock(RelationId id, const Part& part, const Relation& relation,
                                           const std::vector<std::uint32_t>& row_filters) {
  try {
    const source::Result result = connection_.query(
        fmt::format(lock_and_compare, fmt::arg("columns", column_list(relation)), fmt::arg("name", part.sql_name),
                    fmt::arg("literal", source::literal(part.sql_name)), fmt::arg("filenode", part.filenode),
                    fmt::arg("id", model::raw(id)),
                    fmt::arg("row_filter",
                             row_filters.empty() ? "NULL" : fmt::format(row_filter_of, fmt::join(row_filters, ", ")))));
    if (source::Result::Fields fields = result.begin(); fields.flag()) {
      Locked locked{fields.number<std::uint32_t>(), fields.number<std::uint64_t>(), fields.text()};
      if (source::Transcoder* const transcoder = connection_.transcoder())
        locked.row_filter = transcoder->to_utf8(locked.row_filter);
      return locked;
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::permission_denied) {
      throw Error(error.code(),
                  fmt::format("cannot copy {}: {}. The user needs USAGE on its schema, SELECT on it (or on the "
                              "published columns, ctid and xmin), and BYPASSRLS if it has row-level security",
                              part.sql_name, error.message()),
                  error.sqlstate());
    }
    if (!is_overtaken(error.sqlstate())) throw;
  }
  connection_.query(std::string(unlock));
  return std::nullopt;
}

void Worker::copy(const Part& part, const Relation& relation, const Locked& locked, PageRange range,
                  std::optional<std::uint64_t> horizon) {
  std::string condition = fmt::format("ctid >= '({},0)'", range.first);
  if (range.end != PageRange::open_end) condition += fmt::format(" AND ctid < '({},0)'", range.end);
  if (horizon) condition += fmt::format(" AND age(xmin) <= age('{}'::xid8::xid)", *horizon);
  if (!locked.row_filter.empty()) condition += fmt::format(" AND ({})", locked.row_filter);
  // Not query(): the server sends nothing until its buffer is full, and the other workers have rows waiting.
  connection_.send(fmt::format("{}; COPY (SELECT {} FROM ONLY {} WHERE {}) TO STDOUT; {}", scan_by_ctid,
                               column_list(relation), part.sql_name, condition, unlock));
  has_begun_ = false;
}

source::Connection::Copy Worker::read(std::string_view& line) {
  using Copy = source::Connection::Copy;
  has_begun_ = has_begun_ || connection_.await(Clock::now()).has_value();
  if (!has_begun_) return Copy::dry;
  const Copy outcome = connection_.read_copy(line);
  if (outcome == Copy::done && !connection_.await(Clock::now() + 1min)) source::throw_link_lost("a COPY did not end");
  if (source::Transcoder* const transcoder = connection_.transcoder(); transcoder != nullptr && outcome == Copy::data) {
    line = transcoded_ = transcoder->to_utf8(line);
  }
  return outcome;
}

}  // namespace spillway::snapshot
