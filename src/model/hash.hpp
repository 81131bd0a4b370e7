#pragma once

#include <cstdint>
#include <string_view>

namespace spillway::model {

/// XXH3, whose results are stable across versions and machines.
[[nodiscard]] std::uint64_t hash(std::string_view bytes, std::uint64_t seed = 0) noexcept;

}  // namespace spillway::model
