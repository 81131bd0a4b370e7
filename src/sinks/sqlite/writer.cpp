#include "sinks/sqlite/writer.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace spillway::sqlite {
namespace {

using sql::quote;
using sql::Strictness;

enum class Affinity : std::uint8_t { integer, text, none, real, numeric };

/// The rules of https://sqlite.org/datatype3.html, in their order.
Affinity affinity_of(std::string_view declared) {
  const std::string type(declared);
  const auto has = [&](const char* pattern) { return sqlite3_strlike(pattern, type.c_str(), 0) == 0; };
  if (has("%int%")) return Affinity::integer;
  if (has("%char%") || has("%clob%") || has("%text%")) return Affinity::text;
  if (has("%blob%") || type.empty()) return Affinity::none;
  return has("%real%") || has("%floa%") || has("%doub%") ? Affinity::real : Affinity::numeric;
}

bool never_looks_like_a_number(const Type& type) {
  constexpr std::array types{TypeId::date,        TypeId::time,     TypeId::timetz, TypeId::timestamp,
                             TypeId::timestamptz, TypeId::interval, TypeId::uuid};
  return type.kind == Type::Kind::array || std::find(types.begin(), types.end(), type.id) != types.end();
}

bool same_value(const Value& a, const Value& b) {
  return a.state() == b.state() && (!a.has_value() || a.text() == b.text());
}

}  // namespace

Storage storage_in(const TableName& table, const Column& column, std::string_view declared) {
  const Storage storage = storage_of(*column.type);
  const Affinity affinity = affinity_of(declared);
  // SQLite's own text for a real has 15 digits.
  if (affinity == Affinity::text) return storage == Storage::real ? Storage::text : storage;
  const bool altered = storage == Storage::text ? affinity != Affinity::none && !never_looks_like_a_number(*column.type)
                                                : column.type->id == TypeId::int8 && affinity == Affinity::real;
  if (!altered) return storage;
  throw Error(ErrorCode::schema_conflict,
              fmt::format("the column {} of the target's table {} is declared {}, so SQLite would convert and round "
                          "the source's values. Declare it TEXT",
                          quote(column.name), quote(table), declared));
}

Writer::Writer(Connection& connection, InsertQueue& queue, sql::Mapping plan, std::vector<Storage> storage)
    : TableWriter(std::move(plan)),
      connection_(connection),
      queue_(queue),
      storage_(std::move(storage)),
      table_(quote(mapping().target)),
      update_all_{mapping().written, {}} {
  std::copy_if(mapping().written.begin(), mapping().written.end(), std::back_inserter(update_but_key_.columns),
               [&](std::uint16_t column) { return !sql::contains(mapping().match, column); });
}

void Writer::insert(const Row& row, Strictness strictness) {
  const bool displaces = strictness == Strictness::lenient;
  if (displaces && !mapping().match.empty()) remove(row, strictness);
  std::shared_ptr<Inserter>& inserter = displaces ? replace_ : insert_;
  if (!inserter) {
    inserter = std::make_shared<Inserter>(connection_, mapping(), storage_,
                                          displaces ? Inserter::OnConflict::replace : Inserter::OnConflict::fail);
  }
  queue_.add(inserter, row);
}

// The parameters are the old row's match, then the new values, then whether each is to stay as it is.
void Writer::update(const Row& old, const Row& row, Strictness strictness) {
  queue_.run();
  const bool same_key = std::all_of(mapping().match.begin(), mapping().match.end(),
                                    [&](std::uint16_t column) { return same_value(old[column], row[column]); });
  auto& [columns, statement] = same_key && !update_but_key_.columns.empty() ? update_but_key_ : update_all_;
  const int first_value = static_cast<int>(mapping().match.size()) + 1;
  const int first_flag = first_value + static_cast<int>(columns.size());
  if (!statement) {
    std::vector<std::string> assignments;
    for (int n = 0; const std::uint16_t column : columns) {
      assignments.push_back(
          fmt::format("{0} = iif(?{1}, {0}, ?{2})", name_of(column), first_flag + n, first_value + n));
      ++n;
    }
    statement.emplace(connection_,
                      fmt::format("update or abort {} set {} where {}", table_, fmt::join(assignments, ", "), where()),
                      mapping().target);
  }
  bind(*statement, first_value, row, columns);
  for (int flag = first_flag; const std::uint16_t column : columns) {
    statement->bind_flag(flag++, !row[column].is_known());
  }
  run_on(*statement, old, strictness);
}

void Writer::remove(const Row& old, Strictness strictness) {
  queue_.run();
  if (!remove_) remove_.emplace(connection_, fmt::format("delete from {} where {}", table_, where()), mapping().target);
  run_on(*remove_, old, strictness);
}

void Writer::clear() {
  queue_.run();
  Statement(connection_, "delete from " + table_, mapping().target).run();
}

/// Finds one row by the first parameters. Where no key serves, it first makes an index that does.
std::string Writer::where() {
  std::vector<std::string> tests;
  for (const std::uint16_t column : mapping().match) {
    tests.push_back(
        fmt::format("{} is ?{}{}", name_of(column), tests.size() + 1, mapping().unique ? "" : " collate binary"));
  }
  // A chain of ANDs may be only 1000 deep.
  while (tests.size() > 1) {
    const std::string pair = fmt::format("({} and {})", tests[0], tests[1]);
    tests.erase(tests.begin(), tests.begin() + 2);
    tests.push_back(pair);
  }
  if (mapping().unique) return tests.at(0);

  connection_.query(fmt::format("create index if not exists {} on {} ({})", match_index_of(mapping().target), table_,
                                quote(sql::names_of(*mapping().relation, mapping().match))));
  const sql::Rows rowid = connection_.query(
      "select column1 from (values ('rowid'), ('_rowid_'), ('oid')) "
      "where column1 not in (select lower(name) from pragma_table_xinfo($1))",
      {mapping().target.name});
  if (rowid.empty()) {
    throw Error(ErrorCode::schema_conflict,
                fmt::format("{} has no key, and its columns hide every name of SQLite's rowid. Give it a key", table_));
  }
  return fmt::format("{0} = (select {0} from {1} where {2} limit 1)", rowid[0][0], table_, tests.at(0));
}

std::string Writer::name_of(std::uint16_t column) const { return quote(mapping().relation->columns()[column].name); }

void Writer::bind(Statement& statement, int first, const Row& row, const sql::Indexes& columns) const {
  for (const std::uint16_t column : columns) statement.bind(first++, row[column], storage_[column]);
}

void Writer::run_on(Statement& statement, const Row& old, Strictness strictness) const {
  bind(statement, 1, old, mapping().match);
  if (!statement.run() && strictness == Strictness::exact) throw sql::drift(mapping().target, sql::row_is_missing);
}

}  // namespace spillway::sqlite
