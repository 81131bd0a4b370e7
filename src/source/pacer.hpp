#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "model/backlog.hpp"
#include "source/link.hpp"

namespace spillway::source {

/// Says how long to leave the socket alone once it is empty.
///
/// A walsender calls send() for every message. While the client reads eagerly, each call is a packet and a wake-up, and
/// that is most of the server's work. Once the client's receive window has filled, the calls only add to a buffer. So a
/// client that is behind catches up far sooner by reading in bursts. One that has caught up never waits, nor does one
/// on a distant link, whose receive window that would keep from growing.
class Pacer {
 public:
  explicit Pacer(Link link) noexcept;

  void on_message(std::size_t bytes) noexcept {
    since_keepalive_.add(bytes);
    burst_bytes_ += bytes;
    samples_ = std::min(samples_ + 1, most_samples);
    typical_size_ += (static_cast<double>(bytes) - typical_size_) / samples_;
  }

  /// A server sends one whenever it runs out of WAL.
  void on_keepalive() noexcept { since_keepalive_ = {}; }

  /// Nothing unless we are behind. `lag` is how long after its commit the last message was sent, on the server's clock.
  [[nodiscard]] Flow flow(std::chrono::microseconds lag) const noexcept;

  /// The socket is empty.
  [[nodiscard]] std::chrono::microseconds pause(std::chrono::microseconds lag) noexcept;

 private:
  static constexpr int most_samples = 64;

  Link link_;
  std::chrono::microseconds pause_;
  Flow since_keepalive_;
  std::uint64_t burst_bytes_ = 0;
  double typical_size_ = 0;  ///< Of about the last `samples_` messages.
  int samples_ = 0;
};

}  // namespace spillway::source
