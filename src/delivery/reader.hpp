#pragma once

#include <string>
#include <thread>

#include "delivery/run.hpp"

namespace spillway::delivery {

class Session;

/// The thread that talks to the server during one run: a session after another, until one ends the run.
class Reader {
 public:
  Reader(Shared& shared, Channel& channel);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  /// Has the thread acknowledge what is durable, and waits for it.
  ~Reader();

 private:
  /// How long to wait before the next session; none if the run is over.
  using Next = std::optional<std::chrono::milliseconds>;

  void run() noexcept;
  Next attempt();
  Next after(const Setback& setback);
  /// Lets the sink have what came before a failure, as far as it can.
  void halt(Session& session);
  void try_to_close(Session& session);
  void release_wal();
  void back_off(std::chrono::milliseconds delay);

  Run run_;
  std::string last_warning_;
  Instant last_warned_at_{};
  std::thread thread_;
};

}  // namespace spillway::delivery
