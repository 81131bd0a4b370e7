#include "assembly/relation_cache.hpp"

#include <algorithm>

#include "model/builtin_types.hpp"

namespace spillway::assembly {
namespace {

std::string schema_name(std::string_view sent) { return std::string(sent.empty() ? "pg_catalog" : sent); }

}  // namespace

Layout::Layout(std::shared_ptr<const Relation> announced) noexcept
    : relation(std::move(announced)),
      has_user_types(std::any_of(relation->columns().begin(), relation->columns().end(),
                                 [](const Column& column) { return column.type->kind == Type::Kind::unknown; })) {}

std::shared_ptr<Layout> RelationCache::matching(const Relation& relation) noexcept {
  const Entry* const entry = find(relation.id());
  return entry != nullptr && same_layout(*entry->layout->relation, relation) ? entry->layout : nullptr;
}

void RelationCache::define(const std::shared_ptr<Layout>& layout, std::uint64_t announced_at) {
  Entry& entry = entries_[layout->relation->id()];
  if (entry.layout != layout) entry = {.layout = layout};
  entry.announced_at = announced_at;
}

void RelationCache::promote(const RelationCache& streamed) {
  for (const auto& [id, entry] : streamed.entries_) {
    const Entry* const own = find(id);
    if (own == nullptr || own->announced_at < entry.announced_at) define(entry.layout, entry.announced_at);
  }
}

void RelationCache::forget(RelationId id) noexcept {
  entries_.erase(id);
  last_ = nullptr;
}

std::size_t footprint(const Relation& relation) noexcept {
  std::size_t bytes = 2 * sizeof(Relation);
  for (const Column& column : relation.columns()) bytes += sizeof(Column) + column.name.size() + 4;
  return bytes;
}

std::shared_ptr<const Type> make_type(const pgoutput::TypeMessage& message) {
  if (auto base = message.schema.empty() ? model::builtin_type(message.name) : nullptr) return base;
  return std::make_shared<const Type>(Type{message.id, schema_name(message.schema), std::string(message.name)});
}

std::shared_ptr<const Relation> make_relation(const pgoutput::RelationMessage& message, const AnnouncedTypes& types) {
  std::vector<Column> columns;
  columns.reserve(message.attributes.size());
  for (const auto& attribute : message.attributes) {
    const auto type = types.find(attribute.type);
    columns.push_back({std::string(attribute.name), attribute.type, attribute.type_modifier, attribute.key,
                       type == types.end() ? nullptr : type->second});
  }
  return std::make_shared<const Relation>(message.id, schema_name(message.schema), std::string(message.name),
                                          message.identity, std::move(columns));
}

}  // namespace spillway::assembly
