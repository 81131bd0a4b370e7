#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace spillway {

inline constexpr std::uint64_t KiB = 1024;
inline constexpr std::uint64_t MiB = 1024 * KiB;
inline constexpr std::uint64_t GiB = 1024 * MiB;

/// Reads a byte count such as `4096`, `64kB`, `8 MiB` or `1.5g`. As in PostgreSQL, every unit is a power of 1024.
/// Throws `invalid_argument`.
[[nodiscard]] std::uint64_t parse_size(std::string_view text);

/// A rounded byte count for people to read, such as `1.5 GiB`.
[[nodiscard]] std::string format_size(std::uint64_t bytes);

}  // namespace spillway
