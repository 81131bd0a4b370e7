#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include <spillway/convert.hpp>
#include <spillway/value.hpp>

namespace spillway {

struct Dimension {
  std::size_t size = 0;
  std::int32_t lower_bound = 1;

  friend bool operator==(const Dimension&, const Dimension&) = default;
};

/// An array of any shape. An empty one has no dimensions.
template <typename T>
struct Array {
  std::vector<Dimension> dimensions{};
  std::vector<T> elements{};  ///< The last subscript varies fastest.

  friend bool operator==(const Array&, const Array&) = default;
};

/// Calls `visit` with each element of an array, in order, and returns its shape. An element is valid during its call.
/// Throws `conversion_failed`.
std::vector<Dimension> for_each_element(const Value& array, const std::function<void(const Value&)>& visit);

namespace detail {

template <typename T>
inline constexpr bool is_list = false;
template <typename T>
inline constexpr bool is_list<std::vector<T>> = !std::same_as<T, std::byte>;

enum class Slices : std::uint8_t { refused, allowed };

/// Walks the first dimension only. With more dimensions, each item is a slice: an array of the same type.
void for_each_item(const Value& array, Slices slices, const std::function<void(const Value&)>& visit);

}  // namespace detail

template <typename T>
struct Converter<Array<T>> {
  static Array<T> convert(const Value& value) {
    Array<T> array;
    array.dimensions =
        for_each_element(value, [&](const Value& part) { array.elements.push_back(detail::convert_part<T>(part)); });
    return array;
  }
};

/// One `std::vector` for each dimension. Lower bounds are left out.
template <typename T>
struct Converter<std::vector<T>> {
  static std::vector<T> convert(const Value& value) {
    std::vector<T> items;
    if constexpr (std::same_as<T, std::uint8_t>) {
      if (value.type().id == TypeId::bytea) {
        for (const std::byte byte : value.as<Bytes>()) items.push_back(std::to_integer<T>(byte));
        return items;
      }
    }
    constexpr bool nested = detail::is_list<typename detail::Required<T>::Type>;
    detail::for_each_item(value, nested ? detail::Slices::allowed : detail::Slices::refused,
                          [&](const Value& part) { items.push_back(detail::convert_part<T>(part)); });
    return items;
  }
};

}  // namespace spillway
