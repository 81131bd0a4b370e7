#include "source/type_catalog.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "model/builtin_types.hpp"
#include "source/server.hpp"

namespace spillway::source {
namespace {

bool has_fields(const Type& type) noexcept {
  return type.kind == Type::Kind::composite || (type.element && has_fields(*type.element));
}

}  // namespace

std::shared_ptr<const Relation> TypeCatalog::describe(const std::shared_ptr<const Relation>& relation, Lsn position) {
  const std::vector<Column>& columns = relation->columns();
  if (position >= composites_checked_at_ && std::any_of(columns.begin(), columns.end(), [&](const Column& column) {
        return has_fields(*find(column.type_id));
      })) {
    forget_if_composites_changed();
  }
  // For a type that is gone, what the stream said is the best there is.
  const auto is_outdated = [&](const Column& column) {
    const auto type = find(column.type_id);
    return type != column.type && type->kind != Type::Kind::unknown;
  };
  if (std::none_of(columns.begin(), columns.end(), is_outdated)) return relation;

  std::vector<Column> described = columns;
  for (Column& column : described) {
    if (is_outdated(column)) column.type = find(column.type_id);
  }
  return std::make_shared<const Relation>(relation->id(), relation->schema(), relation->name(), relation->identity(),
                                          std::move(described));
}

std::shared_ptr<const Type> TypeCatalog::find(TypeId id) {
  if (const auto found = types_.find(id); found != types_.end()) return found->second;
  auto type = model::builtin_type(id);
  return types_[id] = type ? type : look_up(id);
}

std::shared_ptr<const Type> TypeCatalog::look_up(TypeId id) {
  const Result result = side_.query(fmt::format(R"(
    SELECT nspname, t.typname, t.typbasetype, t.typtype = 'e', t.typrelid, element.oid, element.typdelim
    FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
      LEFT JOIN pg_type element ON element.oid = t.typelem AND t.typsubscript = 'array_subscript_handler'::regproc
    WHERE t.oid = {})",
                                                model::raw(id)));
  if (result.empty()) return std::make_shared<const Type>(Type{.id = id});

  Result::Fields row = result.begin();
  Type type{id, row.text(), row.text(), Type::Kind::scalar};
  if (const auto base = row.id<TypeId>(); base != TypeId{}) return find(base);
  if (row.flag()) type.kind = Type::Kind::enumeration;
  if (const auto relation = row.number<std::uint32_t>(); relation != 0) {
    type.kind = Type::Kind::composite;
    composite_relations_.insert(relation);
    for (Result::Fields field : side_.query(fmt::format("SELECT attname, atttypid FROM pg_attribute WHERE attrelid = "
                                                        "{} AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                                                        relation))) {
      type.fields.push_back({field.text(), find(field.id<TypeId>())});
    }
  }
  if (const auto element = row.id<TypeId>(); element != TypeId{}) {
    type.kind = Type::Kind::array;
    type.element = find(element);
    type.delimiter = row.text().front();
  }
  return std::make_shared<const Type>(std::move(type));
}

void TypeCatalog::forget_if_composites_changed() {
  const Result result = side_.query(fmt::format(R"(
    SELECT {}, sum(hashtextextended(concat_ws(' ', attrelid, attnum, attname, atttypid), 0))
    FROM pg_attribute WHERE attrelid = ANY ('{{{}}}'))",
                                                wal_end_sql, fmt::join(composite_relations_, ",")));
  Result::Fields fields = result.begin();
  composites_checked_at_ = fields.lsn();
  if (std::string state = fields.text(); state != composites_state_) {
    composites_state_ = std::move(state);
    std::erase_if(types_, [](const auto& entry) { return has_fields(*entry.second); });
  }
}

}  // namespace spillway::source
