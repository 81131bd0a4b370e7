#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <spillway/lsn.hpp>
#include <spillway/value.hpp>

// `Value::as<T>()` for booleans, numbers, strings, bytes and `std::optional`. docs/values.md lists every conversion.

namespace spillway {

namespace detail {

template <typename T, typename... Types>
concept OneOf = (std::same_as<T, Types> || ...);

/// Not `bool`, and not the character types, which could mean a digit or a number.
template <typename T>
concept Integer = std::integral<T> && !OneOf<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

[[nodiscard]] std::int64_t to_integer(const Value& value, std::int64_t min, std::int64_t max);
[[nodiscard]] std::uint64_t to_integer(const Value& value, std::uint64_t min, std::uint64_t max);

template <typename T>
struct Required {
  using Type = T;
};
template <typename T>
struct Required<std::optional<T>> : Required<T> {};

/// Converts an element or a field, whose text lasts only as long as the conversion of its container.
template <typename T>
[[nodiscard]] T convert_part(const Value& part) {
  static_assert(!std::same_as<typename Required<T>::Type, std::string_view>,
                "a view of an array's element or a composite's field would dangle: use std::string");
  return part.as<T>();
}

}  // namespace detail

template <>
struct Converter<bool> {
  static bool convert(const Value& value);
};

template <detail::Integer T>
struct Converter<T> {
  static T convert(const Value& value) {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    using Limits = std::numeric_limits<T>;
    return static_cast<T>(detail::to_integer(value, Wide{Limits::min()}, Wide{Limits::max()}));
  }
};

template <>
struct Converter<float> {
  static float convert(const Value& value);
};

template <>
struct Converter<double> {
  static double convert(const Value& value);
};

/// Valid as long as the value.
template <>
struct Converter<std::string_view> {
  static std::string_view convert(const Value& value) { return value.text(); }
};

template <>
struct Converter<std::string> {
  static std::string convert(const Value& value) { return std::string(value.text()); }
};

using Bytes = std::vector<std::byte>;

template <>
struct Converter<Bytes> {
  static Bytes convert(const Value& value);
};

template <>
struct Converter<Lsn> {
  static Lsn convert(const Value& value);
};

/// Empty for SQL NULL only. A value that is unchanged or was not sent still throws, since it may well not be NULL.
template <typename T>
struct Converter<std::optional<T>> {
  static std::optional<T> convert(const Value& value) {
    if (value.is_null()) return std::nullopt;
    return value.as<T>();
  }
};

/// The result that goes with the value's text: the body of a `Converter` for a C++ enum.
template <typename T>
[[nodiscard]] T match_label(const Value& value, std::initializer_list<std::pair<std::string_view, T>> labels) {
  for (const auto& [label, result] : labels) {
    if (label == value.text()) return result;
  }
  value.fail("it has a label that its converter does not list");
}

}  // namespace spillway
