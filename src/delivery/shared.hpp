#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include <spdlog/logger.h>
#include <spillway/stream.hpp>

#include "assembly/gauge.hpp"
#include "delivery/bell.hpp"
#include "delivery/counters.hpp"
#include "model/guarded.hpp"

namespace spillway::delivery {

/// What every thread of a stream may use, for the stream's whole life.
struct Shared {
  explicit Shared(Options checked) : options(std::move(checked)) {}

  const Options options;
  spdlog::logger& log = *options.logger;

  const std::shared_ptr<Bell> caller_bell = std::make_shared<Bell>();  ///< An `Ack` may outlive the stream.
  Bell reader_bell;

  assembly::Gauges gauges;
  SinkCounters sink_counters;
  model::Guarded<Stats> stats;              ///< But for what the gauges and counters have.
  std::atomic<bool> stats_are_read{false};  ///< Until they are, the server is not asked for its figures.

  std::atomic<int> position_waiters{0};  ///< Threads in `wait_for`, for whom idle positions are flushed at once.
  model::Guarded<std::vector<TableName>> requested_snapshots;

  void set_state(StreamState state) { stats.lock()->state = state; }
  [[nodiscard]] Stats read_stats();
};

}  // namespace spillway::delivery
