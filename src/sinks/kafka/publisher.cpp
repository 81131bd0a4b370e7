#include "sinks/kafka/publisher.hpp"

#include <algorithm>
#include <charconv>

namespace spillway::kafka {
namespace {

/// A compacted topic takes no record without a key, and no row has this one.
constexpr std::string_view whole_table_key = "{}";

std::vector<Cell> cells_of(const Row& row) {
  std::vector<Cell> cells;
  for (const Value value : row) cells.push_back(value.cell());
  return cells;
}

}  // namespace

Publisher::Publisher(const KafkaSinkOptions& options, ProducerPool& producers, Catalog& source)
    : options_(options), producers_(producers), source_(source), json_(options.json) {}

void Publisher::publish(Transaction& transaction) {
  position_ = transaction.commit_lsn();
  char* ordinal = position_.format_to(id_text_.data());
  *ordinal++ = ':';
  for (const Change& change : transaction) {
    const char* const end = std::to_chars(ordinal, id_text_.data() + id_text_.size(), change.id().ordinal).ptr;
    id_ = transaction.is_snapshot() ? std::string_view() : std::string_view(id_text_.data(), end);
    publish(transaction, change);
  }
}

void Publisher::publish(const Transaction& transaction, const Change& change) {
  value_.clear();
  switch (change.op()) {
    case Op::schema: break;
    case Op::truncate:
      for (const Relation* relation : change.truncate().relations) {
        value_.clear();
        if (json_.append_truncate(value_, transaction, change, *relation)) send_to_all_partitions(*relation);
      }
      break;
    case Op::reset:
      if (json_.append_change(value_, transaction, change)) send_to_all_partitions(change.relation());
      break;
    case Op::message:
      if (!json_.append_change(value_, transaction, change)) break;
      send(producers_.open(options_.topic_prefix + "spillway-messages", "a logical message"),
           {.key = change.message().prefix, .value = value_});
      break;
    default: publish_row(transaction, change);
  }
}

const Publisher::Route& Publisher::route_of(const Relation& relation) {
  if (last_route_ != nullptr && last_route_->relation.get() == &relation) return *last_route_;
  Route& route = routes_[relation.id()];
  last_route_ = &route;
  if (route.relation.get() == &relation) return route;
  route.topic = &producers_.open(options_.topic_prefix + options_.topic_of({relation.schema(), relation.name()}),
                                 relation.qualified_name());
  route.key.assign(relation.key_indexes().begin(), relation.key_indexes().end());
  // The whole row would send each version of it to another partition.
  if (relation.identity() == ReplicaIdentity::full) {
    const TableDefinition table = source_.describe(relation);
    if (!table.primary_key.empty() && !table.deferrable_key) {
      std::erase_if(route.key, [&](std::uint16_t column) {
        return std::count(table.primary_key.begin(), table.primary_key.end(), relation.columns()[column].name) == 0;
      });
    }
  }
  route.relation = relation.shared_from_this();
  return route;
}

void Publisher::publish_row(const Transaction& transaction, const Change& change) {
  const Route& route = route_of(change.relation());
  encode_key(key_, route, change.has_after() ? change.after() : change.before());
  if (change.op() == Op::update && change.has_before()) {
    encode_key(old_key_, route, change.before());
    if (old_key_ != key_) return publish_move(transaction, change, route);
  }
  send_change(transaction, change, route, key_);
}

/// The two keys may lie in different partitions, so each needs a record of its own.
void Publisher::publish_move(const Transaction& transaction, const Change& change, const Route& route) {
  const std::vector<Cell> before = cells_of(change.before());
  const std::vector<Cell> after = cells_of(change.after());
  Change::Parts parts{.op = Op::remove, .id = change.id(), .relation = &change.relation(), .before = before.data()};
  send_change(transaction, Change(parts), route, old_key_);

  parts.op = Op::insert;
  parts.after = after.data();
  // The old key stays only as the way to a TOASTed value that the server left out.
  if (std::none_of(after.begin(), after.end(), [](const Cell& cell) { return cell.state == ValueState::unchanged; })) {
    parts.before = nullptr;
  }
  send_change(transaction, Change(parts), route, key_);
}

void Publisher::send_change(const Transaction& transaction, const Change& change, const Route& route,
                            const std::string& key) {
  value_.clear();
  json_.append_change(value_, transaction, change);
  if (key.empty()) return send(*route.topic, {.value = value_});
  send(*route.topic, {.key = key, .value = value_});
  if (change.op() == Op::remove && options_.tombstones) send(*route.topic, {.key = key});
}

/// Only within a partition can a consumer tell which rows came before.
void Publisher::send_to_all_partitions(const Relation& relation) {
  const Topic& topic = *route_of(relation).topic;
  const int partitions = topic.producer.count_partitions(*topic.handle);
  for (int partition = 0; partition < partitions; ++partition) {
    send(topic, {.key = whole_table_key, .value = value_, .partition = partition});
  }
}

void Publisher::send(const Topic& topic, Record record) {
  record.id = id_;
  record.position = position_;
  producers_.send(topic, record);
}

/// Empty for a table without a replica identity.
void Publisher::encode_key(std::string& out, const Route& route, const Row& row) {
  out.clear();
  if (route.key.empty()) return;
  cells_.resize(row.size());
  for (const std::uint16_t column : route.key) cells_[column] = row[column].cell();
  json_.append_row(out, Row(row.relation(), cells_.data(), route.key));
}

}  // namespace spillway::kafka
