#include <spillway/schema_change.hpp>

#include <algorithm>

namespace spillway {

bool same_layout(const Relation& a, const Relation& b) noexcept {
  const auto same_column = [](const Column& x, const Column& y) {
    return x.name == y.name && x.type_id == y.type_id && x.type_modifier == y.type_modifier && x.key == y.key;
  };
  return a.table_name() == b.table_name() && a.identity() == b.identity() &&
         std::equal(a.columns().begin(), a.columns().end(), b.columns().begin(), b.columns().end(), same_column);
}

SchemaChange SchemaChange::between(const Relation& before, const Relation& after) {
  SchemaChange change{
      .before = before.shared_from_this(),
      .after = after.shared_from_this(),
      .renamed = before.table_name() != after.table_name(),
      .identity_changed = before.identity() != after.identity(),
  };
  std::size_t previous = 0;
  for (const Column& column : after.columns()) {
    const auto index = before.find(column.name);
    if (!index) {
      change.added.push_back(column);
      change.key_changed |= column.key;
      continue;
    }
    const Column& old = before.columns()[*index];
    if (old.type_id != column.type_id || old.type_modifier != column.type_modifier) {
      change.retyped.push_back({old, column});
    }
    change.key_changed |= old.key != column.key;
    change.reordered |= *index < previous;
    previous = *index;
  }
  for (const Column& old : before.columns()) {
    if (after.find(old.name)) continue;
    change.dropped.push_back(old);
    change.key_changed |= old.key;
  }
  return change;
}

}  // namespace spillway
