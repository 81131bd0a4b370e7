#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <spillway/convert.hpp>
#include <spillway/row.hpp>
#include <spillway/value.hpp>

namespace spillway {

/// A copy of the fields of a value of a composite type. It is valid as long as the value's `Relation`, and the values
/// that it gives as long as itself.
class Composite {
 public:
  /// Throws `conversion_failed`, also if the value has more or fewer fields than its type has today.
  explicit Composite(const Value& value);

  /// `type().fields` has the names.
  [[nodiscard]] const Type& type() const noexcept { return whole_.type(); }
  [[nodiscard]] std::size_t size() const noexcept { return fields_.size(); }

  /// As with a `Row`, both throw `invalid_argument` if there is no such field, where `find` gives none.
  [[nodiscard]] Value operator[](std::size_t position) const;
  [[nodiscard]] Value operator[](std::string_view field) const;
  [[nodiscard]] std::optional<Value> find(std::string_view field) const;

 private:
  [[noreturn]] void fail_without(std::string_view wanted) const;

  Value whole_;
  std::vector<std::optional<std::string>> fields_;
};

template <>
struct Converter<Composite> {
  static Composite convert(const Value& value) { return Composite(value); }
};

namespace detail {

[[noreturn]] void fail_tuple_size(const Value& composite, std::size_t tuple_size);
[[noreturn]] void fail_tuple_size(const Row& row, std::size_t tuple_size);

}  // namespace detail

/// A composite's fields or a row's columns, by position. There must be as many as the tuple has.
template <typename... Types>
struct Converter<std::tuple<Types...>> {
  static std::tuple<Types...> convert(const Value& value) {
    const Composite fields(value);
    if (fields.size() != sizeof...(Types)) detail::fail_tuple_size(value, sizeof...(Types));
    return from_fields(fields, std::index_sequence_for<Types...>{});
  }

  static std::tuple<Types...> convert(const Row& row) {
    if (row.size() != sizeof...(Types)) detail::fail_tuple_size(row, sizeof...(Types));
    return from_columns(row, std::index_sequence_for<Types...>{});
  }

 private:
  template <std::size_t... Positions>
  static std::tuple<Types...> from_fields(const Composite& fields, std::index_sequence<Positions...> /*positions*/) {
    return {detail::convert_part<Types>(fields[Positions])...};
  }

  template <std::size_t... Positions>
  static std::tuple<Types...> from_columns(const Row& row, std::index_sequence<Positions...> /*positions*/) {
    return {row[Positions].template as<Types>()...};
  }
};

}  // namespace spillway
