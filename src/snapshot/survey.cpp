#include "snapshot/survey.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <spillway/error.hpp>

#include "model/hash.hpp"
#include "source/connection.hpp"

namespace spillway::snapshot {
namespace {

// A member is a table that a publication names. Its stamp is new each time that it joins.
constexpr std::string_view members_in_14 =
    "SELECT prpubid, prrelid, oid::text, NULL::int2vector, NULL::oid FROM pg_publication_rel";
constexpr std::string_view members_since_15 = R"(
    SELECT prpubid, prrelid, oid::text, prattrs, CASE WHEN prqual IS NOT NULL THEN oid END FROM pg_publication_rel
    UNION ALL
    SELECT pnpubid, objid, concat(n.oid, '/', moved_in.xmin), NULL, NULL
    FROM pg_publication_namespace n JOIN pg_depend moved_in
      ON (classid, refclassid, refobjid) = ('pg_class'::regclass, 'pg_namespace'::regclass, pnnspid))";

// A route takes a physical table's rows to a publication under some name. The highest ancestor wins. `attached`
// is new each time that a link between the two is made. Nested loops over catalogs with old statistics take quadratic
// time.
constexpr std::string_view routes = R"(
  SET LOCAL enable_nestloop = off;
  WITH RECURSIVE
    publication AS MATERIALIZED (
      SELECT p.*, to_jsonb(p)->>'pubgencols' = 's' AS with_generated FROM pg_publication p WHERE pubname IN ({publications})),
    member(pub, rel, stamp, column_list, row_filter) AS (
      {members}
      UNION ALL
      SELECT p.oid, c.oid, '', NULL, NULL FROM publication p, pg_class c WHERE puballtables AND relkind IN ('r', 'p')),
    lineage(leaf, ancestor, level, attached) AS (
      SELECT oid, oid, 0, 0::bigint FROM pg_class WHERE relkind = 'r' AND relpersistence = 'p' AND oid >= 16384
      UNION ALL
      SELECT leaf, inhparent, level + 1, attached + i.xmin::text::bigint
      FROM lineage JOIN pg_class c ON c.oid = ancestor AND relispartition JOIN pg_inherits i ON inhrelid = ancestor
      WHERE NOT inhdetachpending),
    route AS (
      SELECT leaf, rel, pub, pubinsert, pubdelete, with_generated, column_list, row_filter,
        CASE WHEN pubviaroot THEN ancestor ELSE leaf END AS target,
        CASE WHEN pubviaroot THEN attached END AS attachment,
        concat_ws(' ', pub, pubinsert, pubupdate, pubdelete, pubtruncate, coalesce(with_generated, false), stamp,
                  CASE WHEN pubviaroot OR puballtables THEN 0 ELSE attached END) AS stamp,
        rank() OVER (PARTITION BY leaf ORDER BY CASE WHEN pubviaroot THEN level ELSE 0 END DESC) AS rank
      FROM lineage JOIN member ON rel = ancestor JOIN publication p ON p.oid = pub)
  SELECT target, tn.nspname, t.relname, t.relreplident, stamp, pubdelete,
    leaf, format('%I.%I', ln.nspname, l.relname), l.relfilenode, greatest(l.relpages, 0), attachment,
    leaf <> target AND NOT (has_schema_privilege(ln.oid, 'USAGE') AND has_any_column_privilege(leaf, 'SELECT')),
    pub, pubinsert, with_generated, rel = target, column_list, row_filter
  FROM route JOIN pg_class t ON t.oid = target JOIN pg_namespace tn ON tn.oid = t.relnamespace
    JOIN pg_class l ON l.oid = leaf JOIN pg_namespace ln ON ln.oid = l.relnamespace
  WHERE rank = 1 ORDER BY row_filter NULLS LAST)";

// Under FULL, the stream calls every column a key, but only a primary key tells rows apart.
constexpr std::string_view attributes = R"(
  SELECT attrelid, attnum, attgenerated, attname, atttypid, atttypmod,
    EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indisvalid AND indimmediate
              AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])
              AND CASE relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END)
  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
  WHERE attrelid = ANY ('{{{}}}') AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum)";

/// Reads the fields that say what the route's publication asks of its table. Routes without a row filter come last, as
/// a table that is also published with its schema has none.
void read_terms(source::Result::Fields& route, PublishedTable& table) {
  Terms& terms = table.terms[route.number<std::uint32_t>()];
  terms.publishes_inserts = route.flag();
  terms.publishes_generated = route.flag();
  const bool names_the_table_itself = route.flag();
  if (!names_the_table_itself) return;
  const std::string column_list = route.text();
  for (const std::string_view number : model::split(column_list, ' ')) {
    terms.column_list.insert(model::parse_integer<std::int16_t>(number).value_or(0));
  }
  const auto row_filter = route.number<std::uint32_t>();
  terms.row_filter = row_filter != 0 ? std::optional(row_filter) : std::nullopt;
}

bool is_published(const PublishedTable& table, std::int16_t column, std::string_view generated) {
  const auto publishes = [&](const auto& entry) {
    const Terms& terms = entry.second;
    if (!terms.column_list.empty()) return terms.column_list.contains(column);
    return generated.empty() || (generated == "s" && terms.publishes_generated);
  };
  if (std::all_of(table.terms.begin(), table.terms.end(), publishes)) return true;
  if (std::none_of(table.terms.begin(), table.terms.end(), publishes)) return false;
  throw Error(ErrorCode::snapshot_failed,
              fmt::format("the publications give {} different columns, which the server cannot stream. Make them agree",
                          table.name.to_string()));
}

}  // namespace

std::vector<std::uint32_t> PublishedTable::row_filters() const {
  // The stream filters each operation by the publications that publish it, and a copied row stands for an insert.
  const bool any_inserts =
      std::any_of(terms.begin(), terms.end(), [](const auto& entry) { return entry.second.publishes_inserts; });
  std::vector<std::uint32_t> filters;
  for (const auto& [publication, its] : terms) {
    if (any_inserts && !its.publishes_inserts) continue;
    if (!its.row_filter) return {};
    filters.push_back(*its.row_filter);
  }
  return filters;
}

Survey survey(const Query& query, int major_version, const std::vector<std::string>& publications) {
  std::vector<std::string> names;
  std::transform(publications.begin(), publications.end(), std::back_inserter(names), source::literal);
  const std::string sql = fmt::format(routes, fmt::arg("publications", fmt::join(names, ", ")),
                                      fmt::arg("members", major_version < 15 ? members_in_14 : members_since_15));
  Survey tables;
  std::set<std::pair<RelationId, std::string>> stamps;
  for (source::Result::Fields route : query(sql)) {
    const auto id = route.id<RelationId>();
    PublishedTable& table = tables[id];
    table.name = {route.text(), route.text()};
    table.identity = ReplicaIdentity{route.text().front()};
    stamps.emplace(id, route.text());
    table.publishes_deletes |= route.flag();
    Part& part = table.parts[route.id<RelationId>()];
    part = {route.text(), route.number<std::uint32_t>(), route.number<std::uint32_t>(), route.number<std::uint64_t>(),
            route.flag()};
    read_terms(route, table);
  }
  for (const auto& [id, stamp] : stamps) tables[id].membership = model::hash(stamp, tables[id].membership);
  return tables;
}

std::map<RelationId, Shape> read_shapes(const Query& query, const Survey& tables) {
  struct Found {
    std::vector<Column> columns;
    bool has_key = false;
    bool hides_key = false;
  };
  std::vector<std::uint32_t> ids;
  for (const auto& [id, table] : tables) ids.push_back(model::raw(id));

  std::map<RelationId, Found> found;
  for (source::Result::Fields row : query(fmt::format(attributes, fmt::join(ids, ",")))) {
    const auto id = row.id<RelationId>();
    const auto number = row.number<std::int16_t>();
    const bool published = is_published(tables.at(id), number, row.text());
    Column column{row.text(), row.id<TypeId>(), row.number<std::int32_t>(), row.flag()};
    found[id].has_key |= column.key;
    found[id].hides_key |= column.key && !published;
    column.key |= tables.at(id).identity == ReplicaIdentity::full;
    if (published) found[id].columns.push_back(std::move(column));
  }

  std::map<RelationId, Shape> shapes;
  for (const auto& [id, table] : tables) {
    Found& its = found[id];
    shapes[id] = {std::make_shared<const Relation>(id, table.name.schema, table.name.name, table.identity,
                                                   std::move(its.columns)),
                  its.has_key && !its.hides_key};
  }
  return shapes;
}

}  // namespace spillway::snapshot
