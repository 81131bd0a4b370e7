#include <spillway/schema_change.hpp>

namespace spillway {

SchemaChange SchemaChange::between(const Relation& before, const Relation& after) {
  SchemaChange change{
      .before = before.shared_from_this(),
      .after = after.shared_from_this(),
      .renamed = before.schema() != after.schema() || before.name() != after.name(),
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
