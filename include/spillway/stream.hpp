#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <stop_token>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/sink.hpp>
#include <spillway/stats.hpp>
#include <spillway/table_name.hpp>

namespace spillway {

/// Streams one slot's committed transactions into a sink. A thread of its own talks to the server; the sink runs on the
/// caller's. Every call is safe from any thread and from the sink, but a `run` or `poll` while another is under way
/// throws `invalid_use`.
class Stream {
 public:
  /// Checks the options and throws `invalid_option`. Connects only when run.
  explicit Stream(Options options);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  /// Abandons a run that `poll` left unfinished, without calling its sink. No other call may be under way.
  ~Stream();

  /// Delivers until `stop()`, `stop_token` or `Options::until` ends the run; all that the sink finished is then flushed
  /// and acknowledged. Outages are retried. Throws `Error`, or what the sink threw. It may be called again either way.
  void run(Sink& sink, const std::stop_token& stop_token = {});

  /// The same with a `CallbackSink`.
  template <std::invocable<Transaction&> Callback>
  void run(Callback&& callback, const std::stop_token& stop_token = {}) {
    CallbackSink<Callback&> sink(callback);
    run(sink, stop_token);
  }

  /// One step of `run`: starts a run if none is under way, waits up to `timeout` for work, and does about one batch of
  /// it. Throws as `run` does. False once the run has ended; until then, another sink throws `invalid_use`.
  [[nodiscard]] bool poll(Sink& sink, std::chrono::milliseconds timeout = {});

  /// For event loops: readable whenever `poll` has work, the first call included. It is the same for the stream's
  /// whole life. Never read or close it.
  [[nodiscard]] int fd() const noexcept;

  /// Ends the run between two transactions, with a last flush; if none is under way, the next one. Safe in a signal
  /// handler.
  void stop() noexcept;

  /// Waits until all that committed before `position` is flushed. False if `timeout` passes first. After a commit of
  /// your own, pass `pg_current_wal_lsn()` to read your writes. A snapshot under way is waited for too.
  [[nodiscard]] bool wait_for(Lsn position, std::chrono::milliseconds timeout);

  /// Copies these published tables again, each from a `reset`. It returns at once, and a name that is not published
  /// is logged. Once a checkpoint holds the request, it survives a crash.
  void request_snapshot(const std::vector<TableName>& tables);

  [[nodiscard]] Stats stats() const;
  /// As the stream uses them: with the slot's name in lower case, what one option implies for another, and a logger.
  [[nodiscard]] const Options& options() const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spillway
