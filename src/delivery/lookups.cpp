#include "delivery/lookups.hpp"

#include <spdlog/logger.h>
#include <spillway/error.hpp>

#include "source/server.hpp"

namespace spillway::delivery {

using namespace std::chrono_literals;

std::optional<std::vector<Xid>> Lookups::rolled_back_among(std::span<const Xid> subxids) {
  try {
    return source::aborted_among(side_, subxids);
  } catch (const Error& error) {
    log_.warn("cannot check a transaction's savepoints: {}", error.what());
    return std::nullopt;
  }
}

bool Lookups::await_visibility(Xid xid) try {
  if (seen_ && seen_->sees(xid)) return true;
  // If we are the synchronous standby, the commit waits for us.
  const Instant limit = Clock::now() + (has_waited_in_vain_ ? 10ms : 2s);
  for (auto pause = 200us; !seen_.emplace(source::visibility(side_)).sees(xid); pause *= 2) {
    has_waited_in_vain_ = Clock::now() >= limit;
    if (has_waited_in_vain_) return false;
    waiter_.wait({}, std::min<Instant>(Clock::now() + pause, limit));
    pause = std::min<decltype(pause)>(pause, 20ms);
  }
  return true;
} catch (const Error& error) {
  log_.debug("cannot tell whether queries see a transaction: {}", error.what());  // no reason to end a working stream
  return false;
}

}  // namespace spillway::delivery
