#pragma once

#include <chrono>
#include <optional>

#include "model/clock.hpp"
#include "model/setback.hpp"

namespace spillway::progress {

/// Decides whether and when to connect again.
class RetryPolicy {
 public:
  RetryPolicy(std::chrono::milliseconds patience, std::chrono::milliseconds max_backoff) noexcept
      : patience_(patience), max_backoff_(max_backoff) {}

  void on_connected() noexcept { has_connected_ = true; }
  /// The stream has moved on, so whatever went wrong before is over. Connecting alone does not show that.
  void on_progress() noexcept;

  /// None if the run should halt.
  [[nodiscard]] std::optional<std::chrono::milliseconds> delay_after(Outlook outlook, Instant now) noexcept;

 private:
  static constexpr std::chrono::milliseconds first_backoff{50};

  std::chrono::milliseconds patience_;
  std::chrono::milliseconds max_backoff_;
  std::chrono::milliseconds backoff_ = first_backoff;
  std::optional<Instant> in_doubt_since_;
  bool has_connected_ = false;
};

}  // namespace spillway::progress
