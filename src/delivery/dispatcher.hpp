#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <spillway/options.hpp>
#include <spillway/sink.hpp>

#include "assembly/change_reader.hpp"
#include "delivery/counters.hpp"
#include "model/clock.hpp"
#include "progress/ledger.hpp"

namespace spillway::delivery {

/// Makes the calls to a sink, in the order that its contract promises. It has no thread and no connection, so a
/// simulation can drive it. After any exception, call `discard`; after that, only `begin` sets it going again.
class Dispatcher {
 public:
  struct Hooks {
    /// An `Ack` was answered. Called on any thread, and perhaps after the dispatcher is gone.
    std::function<void()> on_ack = [] {};
    /// The checkpoint is durable, so its position may be acknowledged.
    std::function<void(const Checkpoint&)> on_flushed = [](const Checkpoint&) {};
    /// The sink has all that committed before this position, with no snapshot half done.
    std::function<void(Lsn)> on_readable = [](Lsn) {};
  };

  struct Start {
    Checkpoint checkpoint;
    bool is_stored = false;        ///< The sink has this very checkpoint. Otherwise it is flushed first.
    bool awaits_snapshot = false;  ///< A batch that completes a snapshot will come.
  };

  Dispatcher(const BatchLimits& limits, SinkCounters& counters, Hooks hooks);

  void begin(Sink& sink, const Start& start);

  /// Takes the next batch, when there is none in hand.
  void load(std::unique_ptr<assembly::Batch> batch);
  [[nodiscard]] bool has_batch() const noexcept { return batch_ != nullptr; }
  /// Gives up the rest of the batch in hand. No later batch may be loaded before the next `begin`.
  void drop_batch() noexcept;

  /// Writes one transaction of the batch in hand, and flushes if that reaches a batch limit. True if it did.
  bool write_next(Sink& sink);

  /// Flushes what the sink has finished, if anything. Throws the failure of a deferred transaction.
  void flush(Sink& sink);

  /// As of the last `flush`: whether no deferred transaction is outstanding.
  [[nodiscard]] bool is_settled() const noexcept { return !ledger_ || ledger_->is_settled(); }

  /// Has the sink forget all since the last flush, and forgets it too.
  void discard(Sink& sink) noexcept;

 private:
  void write(Sink& sink, const assembly::Batch::Entry& entry);
  void record(progress::Step& step);

  BatchLimits limits_;
  SinkCounters& counters_;
  Hooks hooks_;
  std::shared_ptr<progress::AckInbox> inbox_;
  std::optional<progress::Ledger> ledger_;
  bool awaits_snapshot_ = false;
  bool told_of_completion_ = false;  ///< Each connection reports it anew.

  std::shared_ptr<assembly::Batch> batch_;
  std::optional<assembly::ChangeReader> changes_;
  std::size_t next_entry_ = 0;

  struct {
    std::size_t transactions = 0;
    std::uint64_t bytes = 0;
    Instant since{};
  } unflushed_;
};

}  // namespace spillway::delivery
