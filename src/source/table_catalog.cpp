// The public `Catalog`.

#include <spillway/catalog.hpp>

#include <algorithm>

#include <fmt/format.h>

#include "model/setback.hpp"
#include "source/server.hpp"

namespace spillway {
namespace {

using model::raw;
using source::literal;

/// The physical tables behind the relation `{0}`, and its rows in the publications `{1}` with whether they list
/// columns.
constexpr std::string_view parts_and_memberships = R"(
  WITH parts AS (
    SELECT oid, reltype, relfilenode, relnatts, xmin AS changed_by FROM pg_class
    WHERE relkind = 'r' AND oid = ANY({0}::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree({0}::oid)))),
  memberships AS (
    SELECT r.xmin AS made_by, to_jsonb(r) ->> 'prattrs' IS NOT NULL AS listed
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
    WHERE pubname = ANY({1}) AND prrelid = ANY({0}::oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors({0}::oid)))))";

// It takes the relation, the publications, and its columns' types, modifiers and base types. Planning it takes several
// times as long as running it, and a mirror asks about every table.
//
// The mark says how many columns each file has, whether a column list may be hiding some, and which are generated.
constexpr std::string_view prepare_description = R"(
  SET plan_cache_mode = force_generic_plan;
  PREPARE describe(oid, name[], oid[], int[], oid[]) AS {}
  SELECT part, first, second FROM (
    SELECT 'mark', 1, (coalesce(jsonb_object_agg(relfilenode, relnatts), '{{}}') ||
      jsonb_build_object('listed', EXISTS(SELECT FROM memberships WHERE listed), 'generated', ARRAY(
        SELECT DISTINCT attname FROM pg_attribute JOIN parts p ON p.oid = attrelid WHERE attgenerated <> '')))::text, NULL
    FROM parts
    UNION ALL
    SELECT 'column', n, nullif(format_type(declared, modifier), '???'), nullif(format_type(base, -1), '???')
    FROM unnest($3, $4, $5) WITH ORDINALITY c(declared, modifier, base, n)
    UNION ALL
    SELECT 'key', n, attname::text, CASE WHEN indimmediate THEN 'f' ELSE 't' END
    FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) n
      JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]
    WHERE indrelid = $1 AND indisprimary) answers(part, n, first, second)
  ORDER BY n)";

// Adding a column stores a constant default in `attmissingval`, and leaves that empty for NULL. But a rewrite empties
// it too, so an empty one counts only if the file is older than the column: the mark has it, or it is the table's
// first. A column that is as old as the table or as its place in the publication is not new, only newly published.
// Nor is one that has ceased to be generated, which unlike adding it leaves the table's own catalog row alone.
constexpr std::string_view initial_value_query = R"({0}
  SELECT DISTINCT
    atttypid = {2} AND atttypmod = {3} AND attgenerated = '' AND (mark ->> 'listed') IS DISTINCT FROM 'true'
      AND a.xmin <> t.xmin AND NOT EXISTS(SELECT FROM memberships WHERE age(made_by) <= age(a.xmin))
      AND (mark -> 'generated' ? attname) IS NOT TRUE
      AND (atthasmissing OR (mark ->> relfilenode::text)::int < attnum
           OR (relfilenode = parts.oid AND age(changed_by) <= age(a.xmin))),
    atthasmissing, array_to_string(attmissingval, '')
  FROM parts JOIN pg_type t ON t.oid = reltype LEFT JOIN pg_attribute a ON attrelid = parts.oid AND attname = {1},
    (SELECT nullif({4}, '')::jsonb AS mark) earlier)";

}  // namespace

class Catalog::Impl {
 public:
  explicit Impl(Options options) : options_(std::move(options)) {}

  source::Result query(const std::string& sql) {
    return ask([&](source::SideConnection& side) { return side.query(sql); });
  }

  void disconnect() noexcept { link_.reset(); }

  /// As SQL, and by the names that the stream takes them to have.
  [[nodiscard]] const std::string& publications() {
    if (!publications_.empty()) return publications_;
    std::vector<std::string> names =
        ask([&](source::SideConnection& side) { return source::find_publications(side, options_.publications); });
    std::transform(names.begin(), names.end(), names.begin(), literal);
    return publications_ = fmt::format("ARRAY[{}]::name[]", fmt::join(names, ", "));
  }

 private:
  struct Link {
    explicit Link(const Options& options) : connector(options, waiter) {}

    source::Waiter waiter;
    source::Connector connector;
    source::SideConnection side{connector,
                                fmt::format(prepare_description, fmt::format(parts_and_memberships, "$1", "$2"))};
  };

  template <typename Question>
  std::invoke_result_t<Question, source::SideConnection&> ask(Question question) {
    try {
      if (!link_) link_.emplace(options_);
      return question(link_->side);
    } catch (const Setback& setback) {
      disconnect();
      throw RetryLater(std::chrono::seconds(1), fmt::format("cannot read the source's catalog: {}", setback.what()));
    }
  }

  Options options_;
  std::string publications_;
  std::optional<Link> link_;
};

Catalog::Catalog(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}

Catalog::~Catalog() = default;

TableDefinition Catalog::describe(const Relation& relation) {
  std::vector<std::uint32_t> declared;
  std::vector<std::int32_t> modifiers;
  std::vector<std::uint32_t> bases;
  for (const Column& column : relation.columns()) {
    declared.push_back(raw(column.type_id));
    modifiers.push_back(column.type_modifier);
    bases.push_back(raw(column.type->id));
  }
  const source::Result answers = impl_->query(
      fmt::format("EXECUTE describe({}, {}, '{{{}}}', '{{{}}}', '{{{}}}')", raw(relation.id()), impl_->publications(),
                  fmt::join(declared, ","), fmt::join(modifiers, ","), fmt::join(bases, ",")));
  TableDefinition table;
  for (auto row : answers) {
    if (const std::string part = row.text(); part == "mark") {
      table.mark = row.text();
    } else if (part == "column") {
      table.columns.push_back({row.text(), row.text()});
    } else {
      table.primary_key.push_back(row.text());
      table.deferrable_key = row.flag();
    }
  }
  const auto is_published = [&](const std::string& column) { return relation.find(column).has_value(); };
  if (!std::all_of(table.primary_key.begin(), table.primary_key.end(), is_published)) table.primary_key.clear();
  return table;
}

std::optional<InitialValue> Catalog::initial_value(const Relation& relation, const Column& column,
                                                   const std::string& earlier_mark) {
  const std::string with_parts = fmt::format(parts_and_memberships, raw(relation.id()), impl_->publications());
  const source::Result answers =
      impl_->query(fmt::format(initial_value_query, with_parts, literal(column.name), raw(column.type_id),
                               column.type_modifier, literal(earlier_mark)));
  if (PQntuples(answers.get()) != 1) return std::nullopt;  // The table is gone, or its partitions disagree.
  auto answer = answers.begin();
  if (!answer.flag()) return std::nullopt;
  return answer.flag() ? InitialValue{answer.text()} : InitialValue{};
}

bool Catalog::publishes(const TableName& table) {
  return !impl_
              ->query(fmt::format(
                  "SELECT FROM pg_publication_tables WHERE schemaname = {} AND tablename = {} AND pubname = ANY({})",
                  literal(table.schema), literal(table.name), impl_->publications()))
              .empty();
}

std::string Catalog::instance() { return impl_->query(instance_query).begin().text(); }

void Catalog::disconnect() noexcept { impl_->disconnect(); }

}  // namespace spillway
