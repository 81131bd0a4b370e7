#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

namespace spillway {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

inline constexpr Instant never = Instant::max();

/// A user's duration, made safe to add to the clock. A year is as good as never.
[[nodiscard]] constexpr std::chrono::milliseconds bounded(std::chrono::milliseconds duration) noexcept {
  return std::clamp<std::chrono::milliseconds>(duration, {}, std::chrono::years(1));
}

[[nodiscard]] inline std::chrono::sys_time<std::chrono::microseconds> wall_clock() noexcept {
  return std::chrono::time_point_cast<std::chrono::microseconds>(std::chrono::system_clock::now());
}

[[nodiscard]] inline timespec to_timespec(std::chrono::nanoseconds time) noexcept {
  return {time.count() / std::nano::den, time.count() % std::nano::den};
}

}  // namespace spillway
