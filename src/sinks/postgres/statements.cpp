#include "sinks/postgres/statements.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace spillway::postgres {
namespace {

using sql::quote;

// `is true` keeps the IN a hashed test, and a full join is never a loop, whatever the planner takes the sizes for. The
// old and new values of a wide table would be more columns than one list may have, so they stay apart.
constexpr std::string_view rows_paired_by_scan = R"((
  with wanted as (select *, row({wanted})::text as image from {old_values}),
  stored as (select tableoid as part, ctid as place, row({stored})::text as image from {table}
             where {narrowing} and (row({stored})::text in (select image from wanted)) is true),
  pairs as (select position, part, place
            from (select position, image, row_number() over (partition by image collate "C") as nth from wanted) w
            full join (select *, row_number() over (partition by image collate "C") as nth from stored) f
            using (image, nth)),
  paired as materialized (select * from pairs full join {new_values} using (position) order by position)
  select * from paired where position is not null) s)";

}  // namespace

Statements::Statements(const sql::Mapping& mapping, const TableFacts& facts, const Encodings& encodings)
    : mapping_(mapping), facts_(facts), encodings_(encodings) {
  for (const TableFacts::Index& index : facts.indexes) {
    const std::optional<sql::Indexes> columns = indexes_of(index);
    if (key_ == nullptr && mapping.unique && index.unique && columns &&
        std::is_permutation(columns->begin(), columns->end(), mapping.match.begin(), mapping.match.end())) {
      key_ = &index;
    }
  }
}

Statement Statements::insert() const {
  Statement statement{.new_columns = mapping_.written};
  std::vector<std::string> values;
  for (std::size_t n = 0; n < mapping_.written.size(); ++n) values.push_back(new_value(statement, n, false));
  statement.sql = fmt::format("insert into {} overriding system value select {} from {}", mapping_.table_and_columns(),
                              fmt::join(values, ", "), parameter_rows(statement));
  return statement;
}

Statement Statements::update(UpdateShape shape) const {
  Statement statement{.old_columns = mapping_.match};
  std::copy_if(mapping_.written.begin(), mapping_.written.end(), std::back_inserter(statement.new_columns),
               [&](std::uint16_t index) { return shape.changes_keys || !sql::contains(mapping_.match, index); });
  if (statement.new_columns.empty()) statement.new_columns = mapping_.written;
  const Pairing pairing = pair(statement, key_);

  sql::Names names = sql::names_of(*mapping_.relation, statement.new_columns);
  std::vector<std::string> values;
  for (std::size_t n = 0; n < names.size(); ++n) values.push_back(new_value(statement, n, shape.keeps_values));
  if (std::none_of(statement.new_columns.begin(), statement.new_columns.end(),
                   [&](std::uint16_t index) { return column(index).always_identity; })) {
    statement.sql = fmt::format("update {} t set ({}) = row({}) from {} where {}", facts_.own_rows, quote(names),
                                fmt::join(values, ", "), pairing.from, pairing.where);
    return statement;
  }

  // Only INSERT can give such a column a value, so the row is taken out and put back with all that else it has.
  for (const TableFacts::Column& other : facts_.columns) {
    if (other.generated || std::find(names.begin(), names.end(), other.name) != names.end()) continue;
    names.push_back(other.name);
    values.push_back("t." + quote(other.name));
  }
  statement.sql = fmt::format(
      "with taken as (delete from {} t using {} where {} returning {}) "
      "insert into {} ({}) overriding system value select * from taken",
      facts_.own_rows, pairing.from, pairing.where, fmt::join(values, ", "), quote(mapping_.target), quote(names));
  return statement;
}

Statement Statements::remove() const { return remove_by(mapping_.match, key_); }

std::vector<Statement> Statements::displace() const {
  std::vector<Statement> statements;
  for (const TableFacts::Index& index : facts_.indexes) {
    const std::optional<sql::Indexes> columns = indexes_of(index);
    if (index.unique && &index != key_ && columns) statements.push_back(remove_by(*columns, &index));
  }
  return statements;
}

Statement Statements::remove_by(const sql::Indexes& columns, const TableFacts::Index* index) const {
  Statement statement{.old_columns = columns};
  const Pairing pairing = pair(statement, index);
  statement.sql = fmt::format("delete from {} t using {} where {}", facts_.own_rows, pairing.from, pairing.where);
  return statement;
}

Statements::Pairing Statements::pair(const Statement& statement, const TableFacts::Index* index) const {
  if (index == nullptr) return pair_by_scan(statement);
  std::vector<std::string> conditions;
  for (std::size_t n = 0; n < index->columns.size(); ++n) {
    const TableFacts::Column& key = facts_.column(index->columns[n]);
    const std::string value = fmt::format("s.old{}::{}", *mapping_.relation->find(key.name), key.base_type);
    const std::string stored = fmt::format("t.{}::{}", quote(key.name), key.base_type);
    // An index can answer either form, but a hash or merge join cannot. `any` of an array would compare its elements.
    conditions.push_back(key.array ? fmt::format("{0} between {1} and {1}", stored, value)
                                   : fmt::format("{} {} any(array[{}])", stored, index->operators[n], value));
  }
  return {parameter_rows(statement), fmt::format("{}", fmt::join(conditions, " and "))};
}

// One pass over the table for all the rows. They are compared as text, which every type has, which tells 1.0 from 1.00,
// and which makes NULLs equal. The n-th of several equal parameter rows gets the n-th such row of the table.
Statements::Pairing Statements::pair_by_scan(const Statement& statement) const {
  std::vector<std::string> wanted;
  const sql::Names stored = sql::names_of(*mapping_.relation, statement.old_columns);
  for (const std::uint16_t index : statement.old_columns) {
    wanted.push_back(fmt::format("old{}::{}", index, column(index).type));
  }
  return {
      fmt::format(rows_paired_by_scan, fmt::arg("table", facts_.own_rows), fmt::arg("wanted", fmt::join(wanted, ", ")),
                  fmt::arg("stored", quote(stored)), fmt::arg("narrowing", narrowing(statement.old_columns)),
                  fmt::arg("old_values", parameter_rows(statement, Side::old_values)),
                  fmt::arg("new_values", parameter_rows(statement, Side::new_values))),
      "t.ctid = s.place and t.tableoid = s.part"};
}

/// A test on one column that spares most rows the conversion to text: through an index if there is one.
std::string Statements::narrowing(const sql::Indexes& columns) const {
  for (const TableFacts::Index& index : facts_.indexes) {
    for (const std::uint16_t position : columns) {
      const TableFacts::Column& first = column(position);
      if (first.name != index.columns[0] || first.array) continue;
      return fmt::format("({0}::{1} {2} any(array(select old{3}::{4}::{1} from wanted)) or {0} is null)",
                         quote(first.name), first.base_type, index.operators[0], position, first.type);
    }
  }
  for (const TypeId type :
       {TypeId::uuid, TypeId::int8, TypeId::timestamptz, TypeId::timestamp, TypeId::int4, TypeId::text}) {
    for (const std::uint16_t position : columns) {
      if (column(position).base_type_id != type) continue;
      return fmt::format("({0} in (select old{1}::{2} from wanted) or {0} is null)", quote(column(position).name),
                         position, column(position).type);
    }
  }
  return "true";
}

std::string Statements::new_value(const Statement& statement, std::size_t position, bool may_stay) const {
  const std::uint16_t index = statement.new_columns[position];
  std::string value = fmt::format("s.new{}::{}", index, column(index).base_type);
  if (!may_stay) return value;
  return fmt::format("case substr(s.kept, {}, 1) when '1' then t.{}::{} else {} end", position + 1,
                     quote(column(index).name), column(index).base_type, value);
}

/// The parameters as a table `s` with the columns `kept`, `old1`... and `new1`..., numbered as in the relation. One
/// side alone also has `position`. In FROM, each array would be copied to a table of its own first.
std::string Statements::parameter_rows(const Statement& statement, Side side) const {
  std::vector<std::string> outputs = {"unnest($1::text[]) as kept"};
  std::size_t parameter = 1;
  const auto add = [&](const sql::Indexes& columns, std::string_view prefix, bool wanted) {
    for (const std::uint16_t index : columns) {
      ++parameter;
      if (!wanted) continue;
      const std::string type = encodings_[index].is_binary ? column(index).base_type : "text";
      outputs.push_back(fmt::format("unnest(${}::{}[]) as {}{}", parameter, type, prefix, index));
    }
  };
  add(statement.old_columns, "old", side != Side::new_values);
  add(statement.new_columns, "new", side != Side::old_values);
  if (side != Side::both) outputs.emplace_back("generate_series(1, cardinality($1::text[])) as position");
  return fmt::format("(select {}) s", fmt::join(outputs, ", "));
}

const TableFacts::Column& Statements::column(std::uint16_t index) const {
  return facts_.column(mapping_.relation->columns()[index].name);
}

/// None unless the relation has all of the index's columns.
std::optional<sql::Indexes> Statements::indexes_of(const TableFacts::Index& index) const {
  sql::Indexes columns;
  for (const std::string& name : index.columns) {
    const std::optional<std::size_t> position = mapping_.relation->find(name);
    if (!position) return std::nullopt;
    columns.push_back(static_cast<std::uint16_t>(*position));
  }
  return columns;
}

}  // namespace spillway::postgres
