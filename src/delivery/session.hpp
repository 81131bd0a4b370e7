#pragma once

#include <optional>

#include "delivery/pump.hpp"
#include "delivery/run.hpp"
#include "delivery/uplink.hpp"
#include "source/side_connection.hpp"

namespace spillway::delivery {

/// One connection's life: the checks, the slot, the starting checkpoint, and then the stream.
class Session {
 public:
  explicit Session(Run& run) : run_(run) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Tells the run what has come of it.
  ~Session();

  enum class Outcome : bool { reached_until, needs_new_walsender };

  /// Returns with all flushed. Throws `Interrupted`, a `Setback` or an `Error`.
  [[nodiscard]] Outcome stream();

  /// Lets the sink finish and flush all that has committed so far.
  void settle();

  /// Acknowledges what is durable, and ends the connections.
  void close();

  [[nodiscard]] bool left_wal_behind() noexcept { return pump_ && pump_->shortcut().left_wal_behind(); }

 private:
  /// Takes the slot, and gives the checkpoint to start from.
  Dispatcher::Start open();
  /// Makes sure that there is a usable slot, as far as can be told without holding it.
  void prepare_slot(source::Connection& connection, bool has_checkpoint);
  progress::ResumePoint resume_point();

  Run& run_;
  Uplink uplink_{run_.shared, run_.channel};
  source::Connector connector_{run_.options, uplink_};
  source::SideConnection side_{connector_};
  Server server_;
  std::vector<std::string> publications_;
  std::optional<source::Replication> replication_;
  std::optional<Pump> pump_;
};

}  // namespace spillway::delivery
