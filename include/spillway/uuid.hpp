#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#include <spillway/value.hpp>

namespace spillway {

struct Uuid {
  std::array<std::uint8_t, 16> bytes{};  ///< In the order in which they are written.

  /// Reads `a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11`, in either letter case. Throws `invalid_argument`.
  [[nodiscard]] static Uuid parse(std::string_view text);
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

std::ostream& operator<<(std::ostream& out, const Uuid& uuid);

template <>
struct Converter<Uuid> {
  static Uuid convert(const Value& value);
};

}  // namespace spillway

template <>
struct std::hash<spillway::Uuid> {
  std::size_t operator()(const spillway::Uuid& uuid) const noexcept {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(uuid.bytes.data()), uuid.bytes.size()});
  }
};
