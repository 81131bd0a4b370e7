#include "sinks/sql/table_shaper.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace spillway::sql {
namespace {

/// Whether every value of the old type is the same value, with the same text, in the new one.
bool widens(const Column& from, const Column& to) {
  const auto is = [&](TypeId before, TypeId after) { return from.type_id == before && to.type_id == after; };
  if (is(TypeId::int2, TypeId::int4) || is(TypeId::int2, TypeId::int8) || is(TypeId::int4, TypeId::int8)) return true;
  if (is(TypeId::varchar, TypeId::text)) return true;
  if (is(TypeId::text, TypeId::varchar)) return to.type_modifier < 0;
  if (from.type_id != to.type_id) return false;
  const bool unlimited = to.type_modifier < 0;
  const bool longer = from.type_modifier >= 0 && to.type_modifier > from.type_modifier;
  const bool same_scale = (from.type_modifier & 0xffff) == (to.type_modifier & 0xffff);
  switch (to.type_id) {
    case TypeId::numeric: return unlimited || (longer && same_scale);
    case TypeId::varchar:
    case TypeId::time:
    case TypeId::timestamp:
    case TypeId::timestamptz: return unlimited || longer;
    default: return false;
  }
}

/// PostgreSQL only ever appends a column. So one that now comes later than it did is another column under the old name,
/// unless those before it are newly published.
bool has_displaced_columns(const SchemaChange& change) {
  const auto comes_later = [&](const Column& column) {
    return change.after->find(column.name) > change.before->find(column.name);
  };
  return change.reordered || std::any_of(change.before->columns().begin(), change.before->columns().end(), comes_later);
}

bool same_set(const Names& a, const Names& b) { return std::is_permutation(a.begin(), a.end(), b.begin(), b.end()); }

}  // namespace

TableShaper::TableShaper(Database& database, Catalog& source, const Relation& relation, TableName target)
    : database_(database), source_(source), relation_(relation), target_(std::move(target)) {
  for (const Column& column : relation_.columns()) database_.check_length(column.name);
  refuse_colliding_columns();
  inspect();
}

bool TableShaper::has_rows() {
  return exists() && !database_.query(fmt::format("select 1 from {} limit 1", quote(target_)), {}).empty();
}

void TableShaper::create() {
  const Names identity = has_key(relation_) ? names_of(relation_, relation_.key_indexes()) : Names{};
  Names primary_key = definition().primary_key;
  bool deferrable = definition().deferrable_key;
  // The relation knows the key as it was, and the catalog only as it is.
  if (relation_.identity() == ReplicaIdentity::primary_key && !identity.empty() && !same_set(identity, primary_key)) {
    primary_key = identity;
    deferrable = false;
  }

  std::vector<std::string> parts;
  for (const std::uint16_t index : relation_.all_indexes()) {
    parts.push_back(fmt::format("{} {}", quote(relation_.columns()[index].name), type_for(index)));
  }
  if (!primary_key.empty() && !deferrable) parts.push_back(fmt::format("primary key ({})", quote(primary_key)));
  if (!identity.empty() && (deferrable || !same_set(identity, primary_key))) {
    parts.push_back(fmt::format("unique ({})", quote(identity)));
  }
  database_.make_room_for(target_);
  database_.execute(fmt::format("create table {} ({})", quote(target_), fmt::join(parts, ", ")));
  if (!primary_key.empty() && deferrable) database_.create_index(target_, primary_key, false);
  inspect();
}

bool TableShaper::alter(const SchemaChange* change, const std::optional<std::string>& earlier_mark) {
  if (change != nullptr) {
    for (const Column& dropped : change->dropped) {
      const auto same = [&](const Column& added) { return database_.fold(added.name) == database_.fold(dropped.name); };
      if (find(dropped.name) == nullptr || std::any_of(change->added.begin(), change->added.end(), same)) continue;
      conflict(fmt::format("its column {} was dropped, renamed or unpublished", quote(dropped.name)),
               "Drop or rename the column in the target too");
    }
    for (const SchemaChange::Retyped& retyped : change->retyped) {
      follow_retype(*change, retyped, earlier_mark.has_value());
    }
  }

  bool complete = change == nullptr || !earlier_mark || !has_displaced_columns(*change) || !has_rows();
  for (const std::uint16_t index : relation_.all_indexes()) complete &= supply_column(index, change, earlier_mark);
  const bool new_key = change != nullptr && (change->key_changed || change->identity_changed) && has_key(relation_);
  if (new_key && !best_key()) {
    if (!complete || !earlier_mark) database_.clear(target_);  // rows that are out of date may share a key
    database_.create_index(target_, names_of(relation_, relation_.key_indexes()), true);
    inspect();
  }
  return complete;
}

void TableShaper::follow_retype(const SchemaChange& change, const SchemaChange::Retyped& retyped, bool keeps_rows) {
  const std::string& name = retyped.after.name;
  const TargetColumn* column = find(name);
  if (column == nullptr) return;
  const std::size_t index = relation_.find(name).value();
  const std::size_t old_index = change.before->find(name).value();
  const std::string before = database_.type_for(retyped.before, source_.describe(*change.before).columns[old_index]);
  const std::string after = type_for(index);

  if (widens(retyped.before, retyped.after)) {
    if (column->type != before || before == after) return;
    database_.retype_column(target_, name, after);
    return inspect();
  }
  // The source has rewritten its values in a way that the stream does not show. Only the user can repeat that.
  const bool converted = before != after;
  if (column->type == after && (converted || !keeps_rows || !has_rows())) return;
  conflict(fmt::format("its column {} has a new type, {}", quote(name), definition().columns[index].type),
           converted ? fmt::format("Convert the column to {} in the target too", after)
                     : "The target cannot repeat the conversion");
}

bool TableShaper::supply_column(std::size_t index, const SchemaChange* change,
                                const std::optional<std::string>& earlier_mark) {
  const Column& column = relation_.columns()[index];
  const TargetColumn* present = find(column.name);
  const bool added = change != nullptr && std::any_of(change->added.begin(), change->added.end(),
                                                      [&](const Column& other) { return other.name == column.name; });
  // Beside a dropped column, a new one may be the same under another name, and so have values of its own.
  const bool follows_drop = change != nullptr && !change->dropped.empty();
  if (present != nullptr && (!added || follows_drop || present->generated)) return true;

  const bool needs_value = earlier_mark && has_rows();
  std::optional<InitialValue> value;
  // With no earlier layout to go by, the target's own columns stand in for one.
  if (needs_value && (added ? !follows_drop : earlier_mark->empty() && !has_own_columns())) {
    value = source_.initial_value(relation_, column, *earlier_mark);
  }
  if (present == nullptr) {
    const bool is_domain = column.type_id != column.type->id;
    if (is_domain && !value) database_.clear(target_);  // it may refuse NULL, and the rows are to go anyway
    database_.add_column(target_, column, type_for(index), value.value_or(InitialValue{}));
    inspect();
  } else if (value) {
    database_.fill_column(target_, column, *value);
  }
  return !needs_value || value;
}

bool TableShaper::has_own_columns() const {
  const auto is_shared = [&](const Column& column) { return find(column.name) != nullptr; };
  const auto is_stored = [](const TargetColumn& column) { return !column.generated; };
  return std::count_if(table_->columns.begin(), table_->columns.end(), is_stored) >
         std::count_if(relation_.columns().begin(), relation_.columns().end(), is_shared);
}

std::unique_ptr<TableWriter> TableShaper::writer() const {
  Mapping mapping{.relation = relation_.shared_from_this(), .target = target_, .written = {}, .match = {}};
  for (const std::uint16_t index : relation_.all_indexes()) {
    if (!find(relation_.columns()[index].name)->generated) mapping.written.push_back(index);
  }
  const std::optional<Indexes> key = best_key();
  mapping.unique = key.has_value();
  mapping.match = key.value_or(Indexes(relation_.key_indexes().begin(), relation_.key_indexes().end()));
  return table_->make_writer(std::move(mapping));
}

/// The first of the target's keys whose columns every change brings.
std::optional<Indexes> TableShaper::best_key() const {
  const auto usable = has_key(relation_) ? relation_.key_indexes() : relation_.all_indexes();
  for (const UniqueKey& key : table_->keys) {
    if (key.nullable && !has_key(relation_)) continue;
    Indexes columns;
    std::copy_if(usable.begin(), usable.end(), std::back_inserter(columns), [&](std::uint16_t index) {
      const std::string name = database_.fold(relation_.columns()[index].name);
      return std::any_of(key.columns.begin(), key.columns.end(),
                         [&](const std::string& column) { return database_.fold(column) == name; });
    });
    if (columns.size() == key.columns.size()) return columns;
  }
  return std::nullopt;
}

void TableShaper::conflict(std::string_view cause, std::string_view remedy) const {
  throw Error(ErrorCode::schema_conflict,
              fmt::format("cannot mirror {}: {}. {}; or drop the target's table {}, and it will be copied again",
                          relation_.qualified_name(), cause, remedy, quote(target_)));
}

void TableShaper::refuse_colliding_columns() const {
  std::map<std::string, std::string_view> seen;
  for (const Column& column : relation_.columns()) {
    const auto [other, is_new] = seen.emplace(database_.fold(column.name), column.name);
    if (is_new) continue;
    throw Error(ErrorCode::schema_conflict,
                fmt::format("cannot mirror {}: its columns {} and {} differ only in letter case, which the target "
                            "ignores. Rename one, or leave it out of the publication",
                            relation_.qualified_name(), quote(other->second), quote(column.name)));
  }
}

void TableShaper::inspect() {
  table_ = database_.inspect(target_);
  columns_.clear();
  if (!table_) return;
  for (const TargetColumn& column : table_->columns) columns_.emplace(database_.fold(column.name), &column);
}

const TableDefinition& TableShaper::definition() {
  if (!definition_) definition_ = source_.describe(relation_);
  return *definition_;
}

std::string TableShaper::type_for(std::size_t column) {
  return database_.type_for(relation_.columns()[column], definition().columns[column]);
}

const TargetColumn* TableShaper::find(std::string_view column) const {
  const auto found = columns_.find(database_.fold(column));
  return found == columns_.end() ? nullptr : found->second;
}

}  // namespace spillway::sql
