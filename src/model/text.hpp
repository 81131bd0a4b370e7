#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <spillway/lsn.hpp>

namespace spillway::model {

[[nodiscard]] std::string_view trim(std::string_view text) noexcept;

/// ASCII letters only, whatever the locale.
[[nodiscard]] std::string to_lower(std::string_view text);

/// Keeps empty pieces, but gives none for empty text.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// None unless the whole text is a number that fits.
template <typename Integer>
[[nodiscard]] std::optional<Integer> parse_integer(std::string_view text, int base = 10) noexcept {
  Integer value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// None unless the whole text is a position such as `16/B374D848`.
[[nodiscard]] std::optional<Lsn> parse_lsn(std::string_view text) noexcept;

/// The number behind an id.
template <typename Enum>
[[nodiscard]] constexpr auto raw(Enum value) noexcept {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

/// What `errno` says.
[[nodiscard]] std::string last_system_error();

}  // namespace spillway::model
