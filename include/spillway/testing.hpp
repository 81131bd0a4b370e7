#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/sink.hpp>
#include <spillway/testing_script.hpp>

// Tests a sink without PostgreSQL. Link `spillway::testing`; docs/sinks.md has a guide.

namespace spillway::testing {

struct ServerOptions {
  /// No clock is involved by default, so the flushes that a sink gets are the same on every run.
  BatchLimits batch{.time = std::chrono::hours(24)};
  /// `RetryLater` is retried at once, so many times in one call, and then thrown.
  std::size_t max_retries = 10;
  /// How long `run` waits for an `Ack` before it throws `sink_failed`.
  std::chrono::milliseconds ack_timeout = std::chrono::seconds(10);
};

/// Stands in for a server, its slot and the `Stream`. What you script is encoded as pgoutput, and reaches the sink
/// through the library's own decoder, assembler and checkpoint logic. It has no thread and touches no file.
///
/// As with a `Stream`, a sink's exception comes after a `discard`, and the next call delivers again.
class ScriptedServer {
 public:
  explicit ScriptedServer(const ServerOptions& options = {});
  ScriptedServer(ScriptedServer&&) noexcept;
  ScriptedServer& operator=(ScriptedServer&&) noexcept;
  ~ScriptedServer();

  // Each of these adds to the log, and returns the position just past what it added.

  Lsn commit(const Script& script);
  /// A non-transactional message.
  Lsn emit_message(std::string_view prefix, std::string_view content);
  /// A `reset` and a `read` for each row, followed by `Sink::snapshot_complete`.
  Lsn snapshot(const Table& table, const std::vector<Values>& rows);

  /// Delivers all after the sink's checkpoint, or else after `acknowledged()`, waits for deferred transactions, flushes
  /// and disconnects.
  void run(Sink& sink);
  template <std::invocable<Transaction&> Callback>
  void run(Callback&& callback) {
    CallbackSink<Callback&> sink(callback);
    run(sink);
  }

  /// Delivers what is new, flushes what is finished, and stays connected: answer `Ack`s in any order between calls.
  /// Pass the same sink until a `run` or a crash.
  void poll(Sink& sink);

  /// Delivers what is new, then ends as if the process had died: the sink gets a `discard` and no `flush`.
  void crash_before_flush(Sink& sink);
  /// As `run`, but the server never hears of the flushes. Only a sink that keeps its checkpoint is spared the repeats.
  void crash_after_flush(Sink& sink);

  /// The next spilled transaction throws `spill_io_failed` while the sink iterates it.
  void damage_next_spill() noexcept;

  /// The slot's position: nothing before it can be delivered again.
  [[nodiscard]] Lsn acknowledged() const noexcept;
  /// How many times `RetryLater` has caused a redelivery.
  [[nodiscard]] std::size_t retries() const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spillway::testing
