#pragma once

#include <functional>
#include <vector>

#include "delivery/channel.hpp"
#include "delivery/shared.hpp"
#include "source/replication.hpp"
#include "source/waiter.hpp"

namespace spillway::delivery {

/// Thrown on the reader's thread, out of whatever it is waiting for, when the caller has given an order.
struct Interrupted {};

/// The reader's voice to the server, and its only way to wait. Whatever the reader waits for, acknowledgements and
/// heartbeats go on and orders are heard.
class Uplink final : public source::Waiter {
 public:
  Uplink(Shared& shared, Channel& channel) noexcept : shared_(shared), channel_(channel) {}

  void attach(source::Replication& replication) noexcept;

  void wait(std::span<pollfd> sockets, Instant deadline) override;

  /// Sends a status if one is due, and throws `Interrupted`. For a reader that is too busy to wait.
  void tend(Instant now);

  /// Waits, without reading, until the sink has done enough for `ready`. A server cannot shut down while we do not
  /// read, so after `max_stall` this gives up the connection.
  void await_sink(const std::function<bool()>& ready);

  /// Waits for the answer in the same way.
  progress::ResumePoint ask(Channel::Question question);

  void on_keepalive(const source::Packet& keepalive);

  /// Whether this connection's starting checkpoint has been flushed, and whether any has since.
  [[nodiscard]] bool has_started() const noexcept { return first_acknowledged_ != Lsn(); }
  [[nodiscard]] bool has_progressed() const noexcept { return acknowledged_ > first_acknowledged_; }
  /// Whether the connection has been up for long enough to count as sound, though there was nothing to do.
  [[nodiscard]] bool has_lasted() const noexcept { return Clock::now() - attached_at_ > std::chrono::minutes(10); }

  /// Waits out a `hold`, acknowledges what is durable, and ends the stream. False if no server confirms that. Throws if
  /// the connection is lost.
  bool close();

 private:
  [[nodiscard]] std::chrono::milliseconds heartbeat_interval() const noexcept;

  Shared& shared_;
  Channel& channel_;
  source::Replication* replication_ = nullptr;
  bool closing_ = false;
  Lsn server_position_;
  Lsn first_acknowledged_;
  Lsn acknowledged_;
  Instant attached_at_ = never;
  Instant next_heartbeat_ = never;
  std::vector<pollfd> watched_;
};

}  // namespace spillway::delivery
