#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace spillway::values {

/// Writes `hex.size() / 2` bytes. False if the size is odd or a character is no hexadecimal digit.
template <typename Byte>
[[nodiscard]] bool decode_hex(std::string_view hex, Byte* out) noexcept {
  static constexpr std::array<std::uint8_t, 256> values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(0xFF);
    for (std::uint8_t value = 0; value < 16; ++value) {
      table[static_cast<unsigned char>("0123456789abcdef"[value])] = value;
      table[static_cast<unsigned char>("0123456789ABCDEF"[value])] = value;
    }
    return table;
  }();
  unsigned seen = 0;
  for (std::size_t i = 0; i + 1 < hex.size(); i += 2) {
    const unsigned high = values[static_cast<unsigned char>(hex[i])];
    const unsigned low = values[static_cast<unsigned char>(hex[i + 1])];
    seen |= high | low;
    *out++ = static_cast<Byte>(static_cast<std::uint8_t>(high << 4 | low));
  }
  return seen < 16 && hex.size() % 2 == 0;
}

}  // namespace spillway::values
