#include "sinks/postgres/table_facts.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

namespace spillway::postgres {
namespace {

constexpr const char* table_query = R"(
  select c.relkind = 'p',
    exists(select from pg_trigger g join pg_constraint k on k.oid = g.tgconstraint
           where g.tgrelid = any(tree) and k.confrelid = any(tree)),
    (select count(*) from pg_index i
     where indrelid = any(tree) and (indisunique or indisexclusion) and indimmediate
       and (indrelid = c.oid or not exists(select from pg_inherits where inhrelid = i.indexrelid))),
    hooks && '{A,R}', hooks && '{O}'
  from pg_class c,
    lateral (select c.oid || array(select relid::oid from pg_partition_tree(c.oid)) as tree offset 0) t,
    lateral (select array(select tgenabled from pg_trigger where tgrelid = any(tree) union all
                          select ev_enabled from pg_rewrite where ev_class = any(tree)) as hooks offset 0) h
  where c.oid = to_regclass($1))";

constexpr const char* columns_query = R"(
  select attname, format_type(atttypid, atttypmod), attgenerated <> '', format_type(base.oid, -1), base.oid,
    base.typcategory = 'A', attidentity = 'a'
  from pg_attribute,
    lateral (with recursive chain as (
               select oid, typbasetype, typcategory from pg_type where oid = atttypid union all
               select t.oid, t.typbasetype, t.typcategory from chain join pg_type t on t.oid = chain.typbasetype)
             select * from chain where typbasetype = 0) base
  where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum)";

// Strategy 3 of a B-tree is equality.
constexpr const char* indexes_query = R"(
  select indexrelid, indisunique and indimmediate, attname, not attnotnull,
    (select format('operator(%s.%s)', oprnamespace::regnamespace, oprname)
     from pg_amop join pg_operator o on o.oid = amopopr
     where amopfamily = opcfamily and amoplefttype = opcintype and amoprighttype = opcintype and amopstrategy = 3)
  from pg_index cross join generate_series(0, indnkeyatts - 1) n
    join pg_attribute on attrelid = indrelid and attnum = indkey[n]
    join pg_opclass k on k.oid = indclass[n]
  where indrelid = to_regclass($1) and indisvalid and indpred is null and indexprs is null
    and opcmethod = (select oid from pg_am where amname = 'btree')
  order by not indisprimary, indexrelid, n)";

}  // namespace

std::optional<TableFacts> TableFacts::read(Connection& connection, const TableName& table) {
  const std::vector<sql::Rows> answers =
      connection.query_each(std::array{table_query, columns_query, indexes_query}, {sql::quote(table)});
  const sql::Rows& found = answers[0];
  if (found.empty()) return std::nullopt;
  TableFacts facts;
  const bool partitioned = found[0][0] == "t";
  facts.own_rows = (partitioned ? "" : "only ") + sql::quote(table);
  facts.referenced = found[0][1] == "t";
  facts.constraints = std::stoi(found[0][2]);
  facts.replica_hooks = found[0][3] == "t";
  facts.origin_hooks = found[0][4] == "t";

  for (const std::vector<std::string>& row : answers[1]) {
    facts.columns.push_back({{row[0], row[1], row[2] == "t"},
                             row[3],
                             static_cast<TypeId>(std::stoul(row[4])),
                             row[5] == "t",
                             row[6] == "t"});
  }
  std::string current;
  for (const std::vector<std::string>& row : answers[2]) {
    if (std::exchange(current, row[0]) != row[0]) facts.indexes.emplace_back().unique = row[1] == "t";
    Index& index = facts.indexes.back();
    index.columns.push_back(row[2]);
    index.nullable |= row[3] == "t";
    index.operators.push_back(row[4]);
  }
  return facts;
}

const TableFacts::Column& TableFacts::column(std::string_view name) const {
  const auto found = std::find_if(columns.begin(), columns.end(), [&](const Column& c) { return c.name == name; });
  if (found != columns.end()) return *found;
  throw Error(ErrorCode::schema_conflict,
              fmt::format("the column {} has just been dropped in the target; start again", sql::quote(name)));
}

}  // namespace spillway::postgres
