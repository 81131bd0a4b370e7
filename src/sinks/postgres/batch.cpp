#include "sinks/postgres/batch.hpp"

namespace spillway::postgres {
namespace {

/// The server's text never holds a zero byte, so two keys are equal only if all their cells are.
void append_to_key(std::string& key, const Cell& cell) {
  key.append(cell.text).push_back('\0');
  key.push_back(static_cast<char>(cell.state));
}

/// Unlike `clear()`, this frees the memory.
template <typename Container>
void release(Container& container) {
  Container().swap(container);
}

}  // namespace

void Batch::insert(const Row& row) { entries_.push_back({std::nullopt, store(row, row.relation().all_indexes())}); }

bool Batch::update(const Row& old, const Row& row) {
  const std::string old_key = key_of(old);
  std::string new_key = key_of(row);
  const bool changes_key = old_key != new_key;
  const auto found = find(old_key);
  if (found == by_key_.end()) {
    entries_.push_back({store(old, mapping_.match), store(row, row.relation().all_indexes())});
    changes_keys_ |= changes_key;
    return true;
  }

  const std::size_t position = found->second;
  Entry& entry = entries_[position];
  // Folding two updates into one moves the second ahead of those between them, which may be what made room for it.
  if (entry.old && (entangled_ || (changes_key && mapping_.unique))) return false;
  const auto earlier = static_cast<std::size_t>(*entry.row);
  entry.row = store(row, row.relation().all_indexes());
  for (const std::uint16_t column : mapping_.written) {
    Stored& stored = cells_[static_cast<std::size_t>(*entry.row) + column];
    if (stored.state == ValueState::unchanged) stored = cells_[earlier + column];
  }
  if (changes_key) {
    by_key_.erase(found);
    by_key_.emplace(std::move(new_key), position);
    changes_keys_ |= entry.old.has_value();
  }
  return true;
}

void Batch::remove(const Row& old) {
  const auto found = find(key_of(old));
  if (found == by_key_.end()) {
    entries_.push_back({store(old, mapping_.match), std::nullopt});
    return;
  }
  entries_[found->second].row.reset();
  by_key_.erase(found);
}

void Batch::clear() {
  release(text_);
  release(cells_);
  release(entries_);
  release(by_key_);
  indexed_ = 0;
  changes_keys_ = false;
  only_inserts_ = true;
}

Batch::RowId Batch::store(const Row& row, std::span<const std::uint16_t> columns) {
  const std::size_t first = cells_.size();
  cells_.resize(first + row.size());
  for (const std::uint16_t column : columns) {
    const Cell cell = row[column].cell();
    cells_[first + column] = {static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(cell.text.size()),
                              cell.state};
    text_.append(cell.text);
  }
  return static_cast<RowId>(first);
}

std::string Batch::key_of(RowId row) const {
  std::string key;
  for (const std::uint16_t column : mapping_.match) append_to_key(key, cell(row, column));
  return key;
}

std::string Batch::key_of(const Row& row) const {
  std::string key;
  for (const std::uint16_t column : mapping_.match) append_to_key(key, row[column].cell());
  return key;
}

Batch::Index::iterator Batch::find(const std::string& key) {
  only_inserts_ = false;
  for (; indexed_ < entries_.size(); ++indexed_) {
    if (const std::optional<RowId> row = entries_[indexed_].row) by_key_.emplace(key_of(*row), indexed_);
  }
  return by_key_.find(key);
}

}  // namespace spillway::postgres
