#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string_view>

#include <spillway/column_handle.hpp>
#include <spillway/relation.hpp>
#include <spillway/value.hpp>

namespace spillway {

/// A view of a row, or of its key columns, valid as long as the `Change` that it came from.
class Row {
 public:
  class Iterator {
   public:
    using value_type = Value;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const Relation* relation, const Cell* cells, const std::uint16_t* index) noexcept
        : relation_(relation), cells_(cells), index_(index) {}

    Value operator*() const noexcept { return {cells_[*index_], *relation_, *index_}; }
    Iterator& operator++() noexcept {
      ++index_;
      return *this;
    }
    Iterator operator++(int) noexcept { return {relation_, cells_, index_++}; }
    bool operator==(const Iterator& other) const noexcept { return index_ == other.index_; }

    /// Where the value's column is in `Relation::columns()`.
    [[nodiscard]] std::size_t column_index() const noexcept { return *index_; }

   private:
    const Relation* relation_ = nullptr;
    const Cell* cells_ = nullptr;
    const std::uint16_t* index_ = nullptr;
  };

  /// `cells` has one entry for each column of `relation`. The row shows those that `indexes` names.
  Row(const Relation& relation, const Cell* cells, std::span<const std::uint16_t> indexes) noexcept
      : relation_(&relation), cells_(cells), indexes_(indexes) {}

  [[nodiscard]] const Relation& relation() const noexcept { return *relation_; }
  [[nodiscard]] std::size_t size() const noexcept { return indexes_.size(); }
  [[nodiscard]] bool empty() const noexcept { return indexes_.empty(); }
  [[nodiscard]] Iterator begin() const noexcept { return {relation_, cells_, indexes_.data()}; }
  [[nodiscard]] Iterator end() const noexcept { return {relation_, cells_, indexes_.data() + indexes_.size()}; }

  /// The value at a position in this row. Throws `invalid_argument` past the end.
  [[nodiscard]] Value operator[](std::size_t position) const {
    if (position >= size()) fail_at(position);
    return *Iterator(relation_, cells_, &indexes_[position]);
  }

  /// The value of the column with exactly this name. Throws `invalid_argument`, listing the columns, if there is none.
  [[nodiscard]] Value operator[](std::string_view column) const;

  /// The same, without comparing names.
  [[nodiscard]] Value operator[](const ColumnHandle& column) const {
    const auto index = column.index_in(*relation_);
    return index && shows(*index) ? Value(cells_[*index], *relation_, *index) : (*this)[column.name()];
  }

  /// None if this row has no column with exactly this name.
  [[nodiscard]] std::optional<Value> find(std::string_view column) const noexcept;

  /// Converts to a `std::tuple` with a member for each column, or to any type whose `Converter` takes a `Row`. Throws
  /// `conversion_failed`.
  template <typename T>
  [[nodiscard]] T as() const {
    return Converter<T>::convert(*this);
  }

  [[nodiscard]] Owned<Row> to_owned() const;

 private:
  [[nodiscard]] bool shows(std::size_t index) const noexcept {
    if (size() == relation_->all_indexes().size()) return true;
    for (const std::size_t shown : indexes_) {
      if (shown == index) return true;
    }
    return false;
  }

  [[noreturn]] void fail_at(std::size_t position) const;

  const Relation* relation_;
  const Cell* cells_;
  std::span<const std::uint16_t> indexes_;
};

}  // namespace spillway
