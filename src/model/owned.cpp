// to_owned() of Value, Row and Change.

#include <forward_list>
#include <optional>
#include <vector>

#include <spillway/change.hpp>

namespace spillway {
namespace {

/// What an owned view points into.
struct Storage {
  std::forward_list<std::string> texts;
  std::forward_list<std::vector<Cell>> rows;
  std::vector<std::shared_ptr<const Relation>> relations;

  std::string_view keep(std::string_view text) { return texts.emplace_front(text); }

  void keep(const Relation& relation) { relations.push_back(relation.shared_from_this()); }

  const Cell* keep(const Cell* cells, const Relation& relation, std::span<const std::uint16_t> indexes) {
    std::size_t size = 0;
    for (const std::uint16_t index : indexes) size += cells[index].text.size();
    std::string& bytes = texts.emplace_front();
    bytes.reserve(size);  // so that appending moves nothing
    // One spare cell, so that the row of a table without columns is not null.
    std::vector<Cell>& copy = rows.emplace_front(relation.columns().size() + 1);
    for (const std::uint16_t index : indexes) {
      const std::size_t start = bytes.size();
      copy[index] = {std::string_view(bytes.append(cells[index].text)).substr(start), cells[index].state};
    }
    return copy.data();
  }
};

struct ChangeStorage : Storage {
  Change::Parts parts;
  std::vector<const Relation*> truncated;
  std::optional<SchemaChange> schema;
};

}  // namespace

Owned<Value> Value::to_owned() const {
  const auto storage = std::make_shared<Storage>();
  storage->keep(*relation_);
  return {part({storage->keep(cell_.text), cell_.state}, *type_), storage};
}

Owned<Row> Row::to_owned() const {
  const auto storage = std::make_shared<Storage>();
  storage->keep(*relation_);
  return {Row(*relation_, storage->keep(cells_, *relation_, indexes_), indexes_), storage};
}

Owned<Change> Change::to_owned() const {
  const auto storage = std::make_shared<ChangeStorage>();
  Parts& parts = storage->parts = *parts_;
  if (has_relation()) storage->keep(relation());
  if (has_before()) parts.before = storage->keep(parts.before, relation(), relation().all_indexes());
  if (has_after()) parts.after = storage->keep(parts.after, relation(), relation().all_indexes());
  if (op() == Op::truncate) {
    for (const Relation* truncated : truncate().relations) storage->keep(*storage->truncated.emplace_back(truncated));
    parts.truncate.relations = storage->truncated;
  } else if (op() == Op::message) {
    parts.message = {storage->keep(message().prefix), storage->keep(message().content), message().transactional};
  } else if (op() == Op::schema) {
    parts.schema = &storage->schema.emplace(schema_change());
  }
  return {Change(parts), storage};
}

}  // namespace spillway
