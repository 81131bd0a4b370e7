#include <algorithm>

#include <spillway/testing_script.hpp>

#include "pgoutput/encoder.hpp"
#include "testing/rows.hpp"

namespace spillway::testing {

using pgoutput::encode;
using pgoutput::encode_tuple;
using pgoutput::TupleKind;

namespace {

bool is_full(const Relation& table) noexcept { return table.identity() == ReplicaIdentity::full; }

std::string old_tuple(const Relation& table, const std::vector<Cell>& cells) {
  return encode_tuple(is_full(table) ? TupleKind::old_row : TupleKind::old_key, cells);
}

}  // namespace

Script& Script::insert(const Table& table, const Values& row) {
  return add_row(Op::insert, table, encode_tuple(TupleKind::after, new_cells(Op::insert, table.relation(), row)));
}

Script& Script::update(const Table& table, const Values& after) {
  if (is_full(table.relation())) refuse(table.relation(), "under REPLICA IDENTITY FULL an update needs its old row");
  return update(table, after, after);
}

Script& Script::update(const Table& table, const Values& before, const Values& after) {
  const Relation& relation = table.relation();
  const auto old_row = old_cells(relation, before);
  const auto new_row = new_cells(Op::update, relation, after);
  const auto key = relation.key_indexes();
  const bool key_kept = std::all_of(key.begin(), key.end(), [&](std::uint16_t index) {
    return old_row[index].state == new_row[index].state && old_row[index].text == new_row[index].text;
  });
  const std::string old = key_kept && !is_full(relation) ? std::string() : old_tuple(relation, old_row);
  return add_row(Op::update, table, old + encode_tuple(TupleKind::after, new_row));
}

Script& Script::remove(const Table& table, const Values& before) {
  return add_row(Op::remove, table, old_tuple(table.relation(), old_cells(table.relation(), before)));
}

Script& Script::truncate(const std::vector<Table>& tables, TruncateOptions options) {
  pgoutput::TruncateMessage truncate{.cascade = options.cascade, .restart_identity = options.restart_identity};
  for (const Table& table : tables) {
    announce(table);
    truncate.relations.push_back(table.relation().id());
  }
  messages_.push_back(encode(truncate));
  return *this;
}

Script& Script::message(std::string_view prefix, std::string_view content) {
  messages_.push_back(encode(pgoutput::LogicalMessage{.message = {prefix, content, true}}));
  return *this;
}

Script& Script::origin(std::string name) {
  origin_ = std::move(name);
  return *this;
}

Script& Script::spill() noexcept {
  spill_ = true;
  return *this;
}

void Script::announce(const Table& table) {
  const Relation& relation = table.relation();
  const auto last = std::find_if(tables_.rbegin(), tables_.rend(),
                                 [&](const Table& announced) { return announced.relation().id() == relation.id(); });
  if (last != tables_.rend() && &last->relation() == &relation) return;

  pgoutput::RelationMessage message{Xid::none, relation.id(), relation.schema(), relation.name(), relation.identity()};
  for (const Column& column : relation.columns()) {
    message.attributes.push_back({column.key, column.name, column.type_id, column.type_modifier});
  }
  messages_.push_back(encode(message));
  tables_.push_back(table);
}

Script& Script::add_row(Op op, const Table& table, const std::string& tuples) {
  announce(table);
  messages_.push_back(encode(pgoutput::RowMessage{op, Xid::none, table.relation().id(), tuples}));
  return *this;
}

}  // namespace spillway::testing
