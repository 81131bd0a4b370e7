#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include <spillway/relation.hpp>

namespace spillway {

enum class ValueState : std::uint8_t {
  present,
  null,       ///< SQL NULL.
  unchanged,  ///< A TOASTed value that the update left alone and the server did not send: keep what you have.
  not_sent,   ///< A column of the old row outside the replica identity: nothing is known of it.
};

/// One column of a row as it came off the wire, before it is tied to its table.
struct Cell {
  std::string_view text{};
  ValueState state = ValueState::not_sent;
};

/// Specialise with `static T convert(const Value&)` to make `Value::as<T>()` work for your type, or with
/// `static T convert(const Row&)` for `Row::as<T>()`.
template <typename T>
struct Converter {
  static_assert(sizeof(T) == 0, "no conversion to this type: include <spillway/spillway.hpp>, or specialise Converter");
};

/// A copy of a `Value`, `Row` or `Change` that owns its bytes and its `Relation`. Use it like a pointer. Copies of it
/// share the bytes, and may go to any thread and outlive the stream.
template <typename View>
class Owned {
 public:
  Owned(View view, std::shared_ptr<const void> storage) noexcept : view_(view), storage_(std::move(storage)) {}

  const View& operator*() const noexcept { return view_; }
  const View* operator->() const noexcept { return &view_; }

 private:
  View view_;
  std::shared_ptr<const void> storage_;
};

/// A view of one column of one row, valid as long as the `Change` that it came from.
class Value {
 public:
  Value(Cell cell, const Relation& relation, std::size_t column) noexcept
      : cell_(cell), relation_(&relation), column_(&relation.columns()[column]), type_(column_->type.get()) {}

  [[nodiscard]] ValueState state() const noexcept { return cell_.state; }
  [[nodiscard]] bool has_value() const noexcept { return cell_.state == ValueState::present; }
  [[nodiscard]] bool is_null() const noexcept { return cell_.state == ValueState::null; }
  /// True for a value or SQL NULL: the two states that say what the column holds.
  [[nodiscard]] bool is_known() const noexcept { return has_value() || is_null(); }

  [[nodiscard]] Cell cell() const noexcept { return cell_; }
  [[nodiscard]] const Relation& relation() const noexcept { return *relation_; }
  [[nodiscard]] const Column& column() const noexcept { return *column_; }
  [[nodiscard]] const Type& type() const noexcept { return *type_; }

  /// The server's text, in UTF-8 unless the database is SQL_ASCII. Throws `conversion_failed` without `has_value()`.
  [[nodiscard]] std::string_view text() const {
    if (!has_value()) fail_for_state();
    return cell_.text;
  }

  /// Converts to any type that has a `Converter`. Throws `conversion_failed`.
  template <typename T>
  [[nodiscard]] T as() const {
    return Converter<T>::convert(*this);
  }

  /// An element or field of this value, as a value of the same column. For converters of containers.
  [[nodiscard]] Value part(Cell cell, const Type& type) const noexcept {
    Value part = *this;
    part.cell_ = cell;
    part.type_ = &type;
    return part;
  }

  /// Throws `conversion_failed`, naming table, column and type. Keep the value itself out of `reason`.
  [[noreturn]] void fail(std::string_view reason) const;

  [[nodiscard]] Owned<Value> to_owned() const;

 private:
  [[noreturn]] void fail_for_state() const;

  Cell cell_;
  const Relation* relation_;
  const Column* column_;
  const Type* type_;
};

}  // namespace spillway
