#pragma once

#include <functional>
#include <optional>

#include "assembly/assembler.hpp"
#include "delivery/dropped_tables.hpp"
#include "delivery/lookups.hpp"
#include "delivery/run.hpp"
#include "delivery/shortcut.hpp"
#include "delivery/uplink.hpp"
#include "snapshot/host.hpp"
#include "source/pacer.hpp"
#include "source/replication.hpp"

namespace spillway::delivery {

/// The reader's inner loop: from the socket into the assembler, and from its outbox to the sink's thread.
class Pump final : public snapshot::Host {
 public:
  Pump(Run& run, Uplink& uplink, source::Replication& replication, source::Connector& connector,
       source::SideConnection& side, const Server& server, const Checkpoint& start);

  Stop stream_to(std::optional<Lsn> barrier, Instant deadline) override;
  void admit(const std::function<assembly::Admission()>& attempt) override;
  void hand_over() override { send(assembler_.outbox().take_all()); }
  void settle() override;
  std::vector<TableName> requests() override;
  void drop_requests(std::size_t count) override;
  void report(const SnapshotStats& stats) override;

  assembly::Window& window() noexcept override { return window_; }
  assembly::Assembler& assembler() noexcept override { return assembler_; }
  assembly::Catalog& catalog() noexcept override { return lookups_; }

  [[nodiscard]] Shortcut& shortcut() noexcept { return shortcut_; }

 private:
  enum class Drained : std::uint8_t { partly, wholly, was_empty };

  /// Reads until the socket is empty, a packet is held back, the barrier is reached or it is time for chores.
  Drained drain(std::optional<Lsn> barrier);
  /// How long to leave the socket alone after that.
  [[nodiscard]] std::chrono::microseconds pause_after(Drained drained) noexcept;
  [[nodiscard]] std::chrono::microseconds lag() const noexcept { return last_sent_at_ - assembler_.last_commit_time(); }
  /// False if the packet is held back.
  bool accept(const source::Packet& packet);
  void await_room(const std::function<bool()>& try_again);
  void rest(Instant now, Instant deadline);
  void send(assembly::Batches batches);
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
  DroppedTables dropped_tables_;
  source::Pacer pacer_;
  Shortcut shortcut_;

  source::Packet held_;  ///< Read, but not yet accepted.
  Lsn server_position_;  ///< Of the last keepalive, which a barrier may have kept from counting.
  Timestamp last_sent_at_{};
  Instant last_heard_ = Clock::now();
  Instant last_idle_position_{};
  Instant next_hand_over_{};
  Instant next_watch_{};
};

}  // namespace spillway::delivery
