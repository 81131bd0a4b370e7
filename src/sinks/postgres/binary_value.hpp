#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string>

#include <spillway/value.hpp>

namespace spillway::postgres {

/// The length of a NULL in every binary format.
inline constexpr std::int32_t null_length = -1;

template <std::integral Integer>
void append_big_endian(std::string& out, Integer number) {
  std::array<char, sizeof number> bytes{};
  for (std::size_t n = 0; n < bytes.size(); ++n) bytes[n] = static_cast<char>(number >> (8 * (bytes.size() - 1 - n)));
  out.append(bytes.data(), bytes.size());
}

/// Appends a value's length, and then what the receive function of a type reads.
using BinaryEncoder = void (*)(std::string& out, const Value& value);

/// Null unless the target is certain to end up with the value that it would have read from the text.
[[nodiscard]] BinaryEncoder binary_encoder(TypeId source, TypeId target) noexcept;

}  // namespace spillway::postgres
