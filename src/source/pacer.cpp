#include "source/pacer.hpp"

#include <algorithm>
#include <utility>

#include <spillway/size.hpp>

namespace spillway::source {
namespace {

using namespace std::chrono_literals;

constexpr auto behind = 50ms;
constexpr std::uint64_t sustained = 32 * KiB;

/// Long enough for the receive window to fill.
constexpr std::chrono::microseconds longest_tcp_pause = 20ms;
constexpr std::chrono::microseconds shortest_tcp_pause = 2ms;
/// Any more, and the server's send buffer may fill too, which stops it.
constexpr std::uint64_t largest_burst = 1400 * KiB;

/// A Unix socket holds only a few hundred small messages, and larger ones fill it during the shortest pause.
constexpr std::chrono::microseconds unix_pause = 80us;
constexpr double too_large_for_unix_pause = 768;

/// Messages that fill a packet by themselves gain nothing from being sent together, and soon fill any buffer. A short
/// pause still spares the server the waking of us for each TLS record.
constexpr double large_message = 4 * KiB;
constexpr std::chrono::microseconds pause_for_large_messages = 1ms;

}  // namespace

Pacer::Pacer(Link link) noexcept : link_(link), pause_(longest_tcp_pause) {}

Flow Pacer::flow(std::chrono::microseconds lag) const noexcept { return lag < behind ? Flow() : since_keepalive_; }

std::chrono::microseconds Pacer::pause(std::chrono::microseconds lag) noexcept {
  const std::uint64_t bytes = std::exchange(burst_bytes_, 0);
  if (flow(lag).bytes < sustained || bytes == 0 || link_ == Link::distant) return {};
  if (link_ == Link::unix_socket) return typical_size_ < too_large_for_unix_pause ? unix_pause : 0us;
  if (typical_size_ >= large_message) return pause_for_large_messages;
  pause_ = std::clamp(bytes > largest_burst ? pause_ * 3 / 4 : pause_ * 9 / 8, shortest_tcp_pause, longest_tcp_pause);
  return pause_;
}

}  // namespace spillway::source
