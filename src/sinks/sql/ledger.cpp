#include "sinks/sql/ledger.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

namespace spillway::sql {
namespace {

/// Of both tables. The checkpoint's text has a version of its own.
constexpr std::string_view ledger_format = "1";

}  // namespace

std::vector<TableName> Ledger::tables(const TableName& checkpoint_table) {
  return {checkpoint_table, {checkpoint_table.schema, checkpoint_table.name + "_tables"}};
}

Ledger::Ledger(Database& database, const TableName& checkpoint_table, std::string name)
    : database_(database),
      name_(std::move(name)),
      checkpoints_(quote(checkpoint_table)),
      tables_(quote(tables(checkpoint_table).back())) {
  database_.check_length(tables(checkpoint_table).back().name);
  const auto is_format = [](const TargetColumn& column) { return column.name == "format"; };
  if (const std::optional<TargetTable> found = database_.inspect(checkpoint_table); !found) {
    create_tables(checkpoint_table);
  } else if (std::none_of(found->columns.begin(), found->columns.end(), is_format)) {
    throw Error(ErrorCode::schema_conflict,
                fmt::format("{} exists and holds no checkpoints. Choose another checkpoint table", checkpoints_));
  }
  load();
}

void Ledger::create_tables(const TableName& checkpoint_table) {
  database_.begin();
  database_.make_room_for(checkpoint_table);
  database_.execute(
      fmt::format("create table if not exists {} (mirror text primary key, format integer not null, "
                  "head text not null, body text not null)",
                  checkpoints_));
  database_.execute(
      fmt::format("create table if not exists {} (mirror text, source_id bigint, source_schema text not null, "
                  "source_name text not null, mark text not null, needs_copy integer not null, "
                  "primary key (mirror, source_id))",
                  tables_));
  database_.commit();
}

void Ledger::load() {
  const Rows found =
      database_.query(fmt::format("select format, head, body from {} where mirror = $1", checkpoints_), {name_});
  if (found.empty()) return;
  if (found[0][0] != ledger_format) {
    throw Error(ErrorCode::checkpoint_damaged,
                fmt::format("{} is in format {}, and this release reads format {}; run the release that wrote it",
                            checkpoints_, found[0][0], ledger_format));
  }
  head_ = found[0][1];
  body_ = found[0][2];
  const std::string sql =
      fmt::format("select source_id, source_schema, source_name, mark, needs_copy from {} where mirror = $1", tables_);
  for (const std::vector<std::string>& row : database_.query(sql, {name_})) {
    const auto id = static_cast<RelationId>(std::strtoul(row[0].c_str(), nullptr, 10));
    records_[id] = {.id = id, .source = {row[1], row[2]}, .mark = row[3], .needs_copy = row[4] != "0"};
  }
}

std::optional<Checkpoint> Ledger::checkpoint() const {
  if (head_.empty()) return std::nullopt;
  return Checkpoint::parse(head_ + body_);
}

// Comparing first, not at the commit, keeps another instance's rows from being taken for drift.
void Ledger::begin() {
  database_.begin();
  const bool first = head_.empty();
  const Rows held =
      first ? database_.query(fmt::format("insert into {} values ($1, {}, '', '') on conflict do nothing returning 1",
                                          checkpoints_, ledger_format),
                              {name_})
            : database_.query(
                  fmt::format("update {} set head = head where mirror = $1 and head = $2 returning 1", checkpoints_),
                  {name_, head_});
  if (held.empty()) throw RetryLater(std::chrono::milliseconds(100), "another instance has moved the checkpoint");
  if (first) database_.send(fmt::format("delete from {} where mirror = $1", tables_), {name_});
}

void Ledger::commit(const Checkpoint& checkpoint) {
  head_ = checkpoint.head();
  if (checkpoint.body() != body_) {
    body_ = checkpoint.body();
    database_.send(fmt::format("update {} set body = $2 where mirror = $1", checkpoints_), {name_, body_});
  }
  database_.send(fmt::format("update {} set head = $2 where mirror = $1", checkpoints_), {name_, head_});
  database_.commit();
}

void Ledger::store(const TableRecord& record) {
  TableRecord& known = records_[record.id];
  if (known == record) return;
  known = record;
  database_.send(fmt::format("insert into {} values ($1, $2, $3, $4, $5, $6) on conflict (mirror, source_id) do update "
                             "set source_schema = $3, source_name = $4, mark = $5, needs_copy = $6",
                             tables_),
                 {name_, std::to_string(static_cast<std::uint32_t>(record.id)), record.source.schema,
                  record.source.name, record.mark, record.needs_copy ? "1" : "0"});
}

}  // namespace spillway::sql
