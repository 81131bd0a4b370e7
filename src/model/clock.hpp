#pragma once

#include <chrono>
#include <ctime>

namespace spillway {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;

inline constexpr Instant never = Instant::max();

[[nodiscard]] inline std::chrono::sys_time<std::chrono::microseconds> wall_clock() noexcept {
  return std::chrono::time_point_cast<std::chrono::microseconds>(std::chrono::system_clock::now());
}

[[nodiscard]] inline timespec to_timespec(std::chrono::nanoseconds time) noexcept {
  return {time.count() / std::nano::den, time.count() % std::nano::den};
}

}  // namespace spillway
