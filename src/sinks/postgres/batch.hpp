#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sinks/sql/database.hpp"

namespace spillway::postgres {

/// The net effect of consecutive changes to one table. Running its deletes, then its updates in order, then its inserts
/// ends as the changes would have one by one, and trips no unique index that they would not have: a delete only frees
/// values and an insert only takes them, so the one can always come sooner and the other later.
class Batch {
 public:
  /// Where a row's cells begin.
  enum class RowId : std::uint32_t {};

  /// Without `old` an insert, without `row` a delete, and without either nothing at all.
  struct Entry {
    std::optional<RowId> old;
    std::optional<RowId> row;
  };

  /// `entangled`: the table has a unique index beside the mapping's, so an update may be what makes room for the next.
  Batch(const sql::Mapping& mapping, bool entangled) noexcept : mapping_(mapping), entangled_(entangled) {}

  void insert(const Row& row);
  /// False, with nothing done, if this update cannot join the batch.
  [[nodiscard]] bool update(const Row& old, const Row& row);
  void remove(const Row& old);
  /// Gives its memory back too, as a mirror may have thousands of tables.
  void clear();

  [[nodiscard]] const std::vector<Entry>& entries() const noexcept { return entries_; }
  [[nodiscard]] Cell cell(RowId row, std::uint16_t column) const noexcept {
    const Stored& stored = cells_[static_cast<std::size_t>(row) + column];
    return {{text_.data() + stored.offset, stored.size}, stored.state};
  }
  /// Whether an update changes a column that finds its row.
  [[nodiscard]] bool changes_keys() const noexcept { return changes_keys_; }
  [[nodiscard]] bool only_inserts() const noexcept { return only_inserts_; }
  /// Roughly the memory that it holds.
  [[nodiscard]] std::size_t bytes() const noexcept {
    return text_.size() + cells_.size() * sizeof(Stored) + entries_.size() * sizeof(Entry);
  }

 private:
  struct Stored {
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    ValueState state = ValueState::not_sent;
  };
  using Index = std::unordered_multimap<std::string, std::size_t>;

  RowId store(const Row& row, std::span<const std::uint16_t> columns);
  [[nodiscard]] std::string key_of(RowId row) const;
  [[nodiscard]] std::string key_of(const Row& row) const;
  [[nodiscard]] Index::iterator find(const std::string& key);

  const sql::Mapping& mapping_;
  bool entangled_;
  bool changes_keys_ = false;
  bool only_inserts_ = true;
  std::string text_;
  std::vector<Stored> cells_;
  std::vector<Entry> entries_;
  /// Entries by the key that their row now has. It is filled on demand, so that a run of inserts never pays for it.
  Index by_key_;
  std::size_t indexed_ = 0;
};

}  // namespace spillway::postgres
