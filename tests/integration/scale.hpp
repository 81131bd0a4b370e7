#pragma once

#include <cstdlib>
#include <string>

namespace spillway::test {

/// The percentage of `full_size` that SPILLWAY_SCALE asks for, which is 1 if it is not set.
[[nodiscard]] inline int scaled(int full_size) {
  const char* const percent = std::getenv("SPILLWAY_SCALE");
  return static_cast<int>(full_size * (percent == nullptr ? 1 : std::stod(percent)) / 100);
}

}  // namespace spillway::test
