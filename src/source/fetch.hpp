#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "model/backlog.hpp"
#include "pgoutput/wire.hpp"
#include "source/replication.hpp"

namespace spillway::source {

/// The messages of one stretch of WAL, through SQL. The server decodes them all into a temporary file, from a temporary
/// copy of a slot, and then sends them many to a system call, which a walsender never does.
class Fetch {
 public:
  /// Copies `slot`, which must not be past `stretch.from`, and sets the server to work. Some transactions from before
  /// that position may come too. After `lifetime` the server may end it.
  Fetch(Connection connection, const std::string& slot, const Stretch& stretch, const ReplicationRequest& request,
        std::chrono::milliseconds lifetime);
  Fetch(const Fetch&) = delete;
  Fetch& operator=(const Fetch&) = delete;

  /// Never waits. Once it is true, the confirmed position of `slot()` is where the messages end.
  [[nodiscard]] bool is_ready();

  /// As `Replication::next`, but with no keepalives. Needs `is_ready`.
  [[nodiscard]] Packet next();
  [[nodiscard]] bool is_done() const noexcept { return stage_ == Stage::done; }

  /// The copy, which lasts as long as this.
  [[nodiscard]] const std::string& slot() const noexcept { return slot_; }
  [[nodiscard]] const Stretch& stretch() const noexcept { return stretch_; }
  /// What `next` has given.
  [[nodiscard]] Flow flow() const noexcept { return flow_; }
  [[nodiscard]] Instant expiry() const noexcept { return expiry_; }
  [[nodiscard]] std::int32_t pid() const noexcept { return connection_.pid(); }
  [[nodiscard]] int socket() const noexcept { return connection_.socket(); }

 private:
  enum class Stage : std::uint8_t { asked, decoding, sending, done };

  /// Fills `unread_`. False if the socket is empty.
  bool read();

  bool was_warned_ = false;
  Connection connection_;
  std::string slot_;
  Stretch stretch_;
  Instant expiry_;
  Timestamp asked_at_ = wall_clock();
  Stage stage_ = Stage::asked;
  pgoutput::WireReader unread_{{}};
  Flow flow_;
};

}  // namespace spillway::source
