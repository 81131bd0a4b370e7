#pragma once

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include <spillway/checkpoint.hpp>
#include <spillway/error.hpp>
#include <spillway/transaction.hpp>

namespace spillway {

/// Where transactions go. Every method runs on the thread that called `Stream::run` or `Stream::poll`.
///
/// A sink that overrides only `write` gets each transaction at least once. One that stores the checkpoint atomically
/// with its work has each take effect exactly once. Any method but `discard` may throw `RetryLater`; any other
/// exception ends the run, and `run` or `poll` throws it as it is.
class Sink {
 public:
  virtual ~Sink() = default;

  /// The last checkpoint that is durable; none on a first run. Asked before every connection and again once the slot is
  /// held, always with nothing unflushed. Read it from the store each time: another instance may have moved it.
  virtual std::optional<Checkpoint> resume() { return std::nullopt; }

  /// One committed transaction, in commit order.
  virtual void write(Transaction& transaction) = 0;

  /// Make all that was written durable, together with `checkpoint`. Comes between transactions, when none is waiting
  /// or a batch limit is reached, and now and then with nothing written. The server is told of no later position.
  virtual void flush(const Checkpoint& /*checkpoint*/) {}

  /// Forget what was written since the last flush. Comes instead of `flush` after any failure.
  virtual void discard() noexcept {}

  /// Every published table is copied and flushed. Comes after each snapshot, and at the start of a run that finds its
  /// snapshot already complete.
  virtual void snapshot_complete() {}
};

/// A sink whose `write` is a callback. At least once: returning lets the transaction be acknowledged, and throwing does
/// not.
template <std::invocable<Transaction&> Callback>
class CallbackSink final : public Sink {
  static_assert(std::is_void_v<std::invoke_result_t<Callback&, Transaction&>>,
                "a callback must return void: throw to report failure, or use Transaction::defer to finish later");

 public:
  explicit CallbackSink(Callback callback) : callback_(std::forward<Callback>(callback)) {}

  void write(Transaction& transaction) override { callback_(transaction); }

 private:
  Callback callback_;
};

}  // namespace spillway
