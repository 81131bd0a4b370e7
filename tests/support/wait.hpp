#pragma once

#include <chrono>
#include <thread>

namespace spillway::test {

/// Long enough for a loaded machine and a sanitizer; only a failing test waits it out.
inline constexpr std::chrono::seconds patience{60};

/// Asks `condition` every few milliseconds. False if `timeout` passes before it holds.
template <typename Condition>
[[nodiscard]] bool wait_until(Condition condition, std::chrono::milliseconds timeout = patience) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!condition()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace spillway::test
