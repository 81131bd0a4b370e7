#include "source/pacer.hpp"

#include <algorithm>
#include <utility>

#include <spillway/size.hpp>

namespace spillway::source {
namespace {

using namespace std::chrono_literals;

constexpr auto behind = 50ms;
constexpr std::uint64_t sustained = 32 * KiB;

/// A pause on TCP grows until a burst is so large that the server's send buffer may fill too, which stops it.
struct TcpPauses {
  std::chrono::microseconds shortest;
  std::chrono::microseconds longest;
  std::uint64_t largest_burst;
};

/// Long enough for the receive window to fill.
constexpr TcpPauses for_small_messages{2ms, 20ms, 1400 * KiB};
/// Messages that fill a packet by themselves gain nothing from being sent together, and soon fill any buffer. A short
/// pause still spares the server the waking of us for each TLS record.
constexpr TcpPauses for_large_messages{50us, 1ms, 1 * MiB};
constexpr double large_message = 4 * KiB;

/// A Unix socket holds only a few hundred small messages, and larger ones fill it during the shortest pause.
constexpr std::chrono::microseconds unix_pause = 80us;
constexpr double too_large_for_unix_pause = 768;

}  // namespace

Pacer::Pacer(Link link) noexcept : link_(link), pause_(for_small_messages.longest) {}

Flow Pacer::flow(std::chrono::microseconds lag) const noexcept { return lag < behind ? Flow() : since_keepalive_; }

std::chrono::microseconds Pacer::pause(std::chrono::microseconds lag) noexcept {
  const std::uint64_t bytes = std::exchange(burst_bytes_, 0);
  if (flow(lag).bytes < sustained || bytes == 0 || link_ == Link::distant) return {};
  if (link_ == Link::unix_socket) return typical_size_ < too_large_for_unix_pause ? unix_pause : 0us;
  const TcpPauses& limits = typical_size_ < large_message ? for_small_messages : for_large_messages;
  pause_ = std::clamp(bytes > limits.largest_burst ? pause_ * 3 / 4 : pause_ * 9 / 8, limits.shortest, limits.longest);
  return pause_;
}

}  // namespace spillway::source
