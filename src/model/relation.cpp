#include <spillway/relation.hpp>

#include <algorithm>
#include <atomic>

#include "model/builtin_types.hpp"

namespace spillway {
namespace {

RelationVersion next_version() noexcept {
  static std::atomic<std::uint64_t> last{0};
  return RelationVersion{++last};
}

}  // namespace

Relation::Relation(RelationId id, std::string schema, std::string name, ReplicaIdentity identity,
                   std::vector<Column> columns)
    : id_(id),
      version_(next_version()),
      table_{std::move(schema), std::move(name)},
      identity_(identity),
      columns_(std::move(columns)) {
  all_indexes_.reserve(columns_.size());
  for (Column& column : columns_) {
    if (!column.type) column.type = model::builtin_type(column.type_id);
    if (!column.type) column.type = std::make_shared<const Type>(Type{.id = column.type_id});
    const auto index = static_cast<std::uint16_t>(all_indexes_.size());
    all_indexes_.push_back(index);
    if (column.key) key_indexes_.push_back(index);
  }
}

std::optional<std::size_t> Relation::find(std::string_view column) const noexcept {
  const auto found = std::find_if(columns_.begin(), columns_.end(), [&](const Column& c) { return c.name == column; });
  if (found == columns_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - columns_.begin());
}

}  // namespace spillway
