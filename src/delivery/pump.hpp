#pragma once

#include <functional>
#include <optional>

#include "assembly/assembler.hpp"
#include "delivery/lookups.hpp"
#include "delivery/run.hpp"
#include "delivery/uplink.hpp"
#include "source/pacer.hpp"
#include "source/replication.hpp"

namespace spillway::delivery {

/// The reader's inner loop: from the socket into the assembler, and from its outbox to the sink's thread.
class Pump {
 public:
  Pump(Run& run, Uplink& uplink, source::Replication& replication, source::SideConnection& side, const Server& server,
       Lsn start);

  /// Streams all that commits before the barrier, or for ever if there is none.
  void stream_to(std::optional<Lsn> barrier);

  /// Sends the sink all that has committed, and the position.
  void hand_over_all();

 private:
  enum class Drained : bool { partly, wholly };

  /// Reads until the socket is empty, the barrier is reached or it is time for chores.
  Drained drain();
  /// False if the packet is held back.
  bool accept(const source::Packet& packet);
  void await_room(const std::function<bool()>& try_again);
  void rest(Instant now);
  void hand_over(assembly::Batches batches);
  [[nodiscard]] Instant idle_position_due() const noexcept;
  void watch_server(Instant now);

  Run& run_;
  Uplink& uplink_;
  source::Replication& replication_;
  source::SideConnection& side_;
  const Server& server_;

  Lookups lookups_;
  assembly::Window window_;
  assembly::Assembler assembler_;
  source::Pacer pacer_;

  source::Packet held_;  ///< Read, but not yet accepted.
  Timestamp last_sent_at_{};
  Instant last_heard_ = Clock::now();
  Instant last_idle_position_{};
  Instant next_watch_{};
};

}  // namespace spillway::delivery
