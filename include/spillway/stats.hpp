#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <spillway/lsn.hpp>

namespace spillway {

enum class StreamState : std::uint8_t {
  stopped,
  connecting,
  waiting_for_slot,  ///< Another instance holds it.
  streaming,
  snapshotting,
  paused,       ///< The window is full, and the sink has yet to make room.
  backing_off,  ///< Between two connections.
  halted,       ///< The last run ended with an exception.
};

[[nodiscard]] std::string_view to_string(StreamState state) noexcept;

/// Of the snapshot under way, or else the last one.
struct SnapshotStats {
  std::uint64_t tables = 0;
  std::uint64_t tables_done = 0;
  std::uint64_t rows = 0;  ///< Received by this stream.
  double share_done = 0;   ///< From 0 to 1, estimated from table sizes.
};

/// A moment's view of a stream. Counts and peaks cover the life of the `Stream` object.
struct Stats {
  std::string slot{};
  StreamState state = StreamState::stopped;

  Lsn received{};    ///< All that committed before this has arrived.
  Lsn durable{};     ///< The position of the last flush.
  Lsn server_end{};  ///< The end of the server's WAL, at most a few seconds ago.

  std::uint64_t lag_bytes = 0;  ///< WAL between `durable` and `server_end`, published or not.
  /// The age of the oldest transaction that has arrived and is not flushed; zero if there is none.
  std::chrono::microseconds lag_time{};
  std::uint64_t retained_wal_bytes = 0;  ///< What the slot keeps on the server, at most a few seconds ago.

  std::uint64_t resident_bytes = 0;  ///< What counts against `Options::max_inflight_lag`.
  std::uint64_t peak_resident_bytes = 0;
  std::uint64_t spilled_bytes = 0;  ///< What counts against `Options::max_spill_bytes`.
  std::uint64_t peak_spilled_bytes = 0;

  std::uint64_t transactions = 0;  ///< Written to the sink, counting redeliveries.
  std::uint64_t changes = 0;       ///< Read by the sink.
  std::uint64_t spilled_transactions = 0;
  std::uint64_t flushes = 0;
  std::uint64_t bulk_fetches = 0;
  std::uint64_t reconnects = 0;
  std::chrono::microseconds time_paused{};

  SnapshotStats snapshot{};
};

/// The Prometheus text format, with metrics named `spillway_*` and labelled by slot.
[[nodiscard]] std::string to_prometheus(std::span<const Stats> streams);
[[nodiscard]] inline std::string to_prometheus(const Stats& stats) { return to_prometheus(std::span(&stats, 1)); }

}  // namespace spillway
