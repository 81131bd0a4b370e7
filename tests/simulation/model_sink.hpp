#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <spillway/sink.hpp>

#include "simulation/history.hpp"

namespace spillway::simulation {

/// A failure of the sink's own.
struct SinkFailure : std::exception {};

/// A sink that knows the history, and checks every call against it and against the contract of `Sink`. By seed, it
/// stores a checkpoint or not, defers, stops iterating early, fails, and swallows failures.
class ModelSink final : public Sink {
 public:
  ModelSink(World& world, const History& history) : world_(world), history_(history) {}

  std::optional<Checkpoint> resume() override;
  void write(Transaction& transaction) override;
  void flush(const Checkpoint& checkpoint) override;
  void discard() noexcept override;

  /// A connection is to carry on from `start`.
  void expect_from(const Checkpoint& start);
  /// The stream forgets its last flush.
  void on_new_run();
  /// Answers one of the `Ack`s that it holds, in no order, even if its transaction has been discarded.
  void answer_an_ack();

  /// How many of the expected transactions it has been given, and how many have ever been made durable.
  [[nodiscard]] std::size_t written() const noexcept { return finished_ + unfinished_.size(); }
  [[nodiscard]] std::size_t durable() const noexcept { return durable_; }
  [[nodiscard]] Lsn durable_position() const noexcept { return durable_position_; }
  /// Of the transactions that wait for an `Ack` of their own.
  [[nodiscard]] std::uint64_t deferred_bytes() const noexcept;

 private:
  /// The version in which it last saw each table.
  using Seen = std::array<std::optional<std::size_t>, table_count>;

  struct Written {
    std::size_t acks = 0;
    std::uint64_t bytes = 0;
    Seen seen{};  ///< After this transaction.
  };

  struct Promise {
    Ack ack;
    std::optional<std::size_t> transaction;  ///< None after a discard.
  };

  void read(Transaction& transaction, const Work& work);
  void defer(Transaction& transaction);
  void pass_finished();
  void maybe_fail();

  World& world_;
  const History& history_;
  bool stores_checkpoint_ = !world_.one_in(4);
  bool swallows_ = world_.one_in(2);
  Odds deferral_ = world_.odds(1, 4);
  Odds early_stop_ = world_.odds(3, 40);
  Odds failure_ = world_.odds(10, 100);

  // What survives a discard.
  std::optional<std::string> stored_;
  std::size_t durable_ = 0;
  Lsn durable_position_;
  Seen seen_at_checkpoint_{};

  std::size_t finished_ = 0;
  Seen seen_when_finished_{};
  std::vector<Written> unfinished_;  ///< From the oldest one that waits for an `Ack`.
  Seen seen_{};
  std::vector<Promise> promises_;
  bool has_failed_ = false;
  bool has_unflushed_ = false;
};

}  // namespace spillway::simulation
