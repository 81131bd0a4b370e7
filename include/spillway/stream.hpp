#pragma once

#include <chrono>
#include <concepts>
#include <memory>
#include <stop_token>
#include <string>
#include <type_traits>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/sink.hpp>
#include <spillway/stats.hpp>

namespace spillway {

/// A table's exact schema and name, unquoted.
struct TableName {
  std::string schema = "public";
  std::string name{};

  friend bool operator==(const TableName&, const TableName&) = default;
};

/// Streams one slot's committed transactions into a sink. A thread of its own talks to the server; the sink runs on the
/// caller's. `run` and `poll` are for one thread at a time, and all else is safe from any thread.
class Stream {
 public:
  /// Checks the options and throws `invalid_option`. Connects only when run.
  explicit Stream(Options options);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  /// Abandons a run that `poll` left unfinished, without calling its sink.
  ~Stream();

  /// Delivers until `stop()`, `stop_token` or `Options::until` ends the run; all that the sink finished is then flushed
  /// and acknowledged. Outages are retried. Throws `Error`, or what the sink threw. It may be called again either way.
  void run(Sink& sink, const std::stop_token& stop_token = {});

  /// At least once: returning from `callback` lets the transaction be acknowledged, and throwing does not.
  template <std::invocable<Transaction&> Callback>
  void run(Callback&& callback, const std::stop_token& stop_token = {}) {
    static_assert(std::is_void_v<std::invoke_result_t<Callback&, Transaction&>>,
                  "a callback must return void: throw to report failure, or use Transaction::defer to finish later");
    struct CallbackSink final : Sink {
      explicit CallbackSink(Callback& target) : callback(target) {}
      void write(Transaction& transaction) override { callback(transaction); }
      Callback& callback;
    } sink(callback);
    run(sink, stop_token);
  }

  /// One step of `run`: starts a run if none is under way, waits up to `timeout` for work, and does about one batch of
  /// it. False once the run has ended. Pass the same sink until then.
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

  /// Copies these published tables again, each from a `reset`. Once a checkpoint holds the request, it survives a
  /// crash.
  void request_snapshot(const std::vector<TableName>& tables);

  [[nodiscard]] Stats stats() const;
  /// As given, but never without a logger.
  [[nodiscard]] const Options& options() const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spillway
