#include "progress/retry.hpp"

#include <algorithm>

namespace spillway::progress {

void RetryPolicy::on_progress() noexcept {
  backoff_ = first_backoff;
  in_doubt_since_.reset();
}

std::optional<std::chrono::milliseconds> RetryPolicy::delay_after(Outlook outlook, Instant now) noexcept {
  if (outlook == Outlook::refused && !has_connected_) return std::nullopt;
  if (outlook == Outlook::passing || (outlook == Outlook::unreachable && has_connected_)) {
    in_doubt_since_.reset();
  } else {
    in_doubt_since_ = in_doubt_since_.value_or(now);
    if (now - *in_doubt_since_ >= patience_) return std::nullopt;
  }
  const auto delay = std::min(backoff_, max_backoff_);
  backoff_ = 2 * delay;
  return delay;
}

}  // namespace spillway::progress
