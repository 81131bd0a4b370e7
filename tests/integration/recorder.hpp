#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <spillway/sink.hpp>

namespace spillway::test {

using Lines = std::vector<std::string>;

/// A change as a line that is easy to expect. A value of over 40 bytes reads `<N bytes>`.
///
///     insert t 1|a      update t 1|? -> 2|unchanged      delete t 2|?       read t 1|null      reset t
///     truncate t u cascade      message prefix content      schema t +added -dropped ~retyped renamed identity key
[[nodiscard]] std::string line_of(const Change& change);

/// A transactional sink in memory: lines and checkpoint become visible together, at `flush`. Any thread may look.
class Recorder : public Sink {
 public:
  // Set these while no stream runs. The hooks may block or throw.
  bool keeps_checkpoint = true;
  std::function<void(Transaction&)> before_write = [](Transaction&) {};
  std::function<void(const Change&)> on_change = [](const Change&) {};
  std::function<void(const Checkpoint&)> before_flush = [](const Checkpoint&) {};

  std::optional<Checkpoint> resume() override;
  void write(Transaction& transaction) override;
  void flush(const Checkpoint& checkpoint) override;
  void discard() noexcept override;
  void snapshot_complete() override { ++snapshots_completed; }

  /// All that is flushed.
  [[nodiscard]] Lines lines() const;
  /// What was flushed since the last call.
  Lines news();
  [[nodiscard]] std::optional<Checkpoint> checkpoint() const;
  /// Replaces the stored checkpoint, as a restore of the sink's store would.
  void restore(const std::optional<Checkpoint>& checkpoint);

  std::atomic<int> discards = 0;
  std::atomic<int> snapshots_completed = 0;

 private:
  mutable std::mutex mutex_;
  Lines unflushed_;
  Lines flushed_;
  std::size_t reported_ = 0;
  std::string checkpoint_;  ///< As text, as a real store has it.
};

/// Holds a sink's thread until the test lets it go.
class Gate {
 public:
  void pass();
  void open() noexcept { open_ = true; }
  /// Waits for a thread to arrive.
  [[nodiscard]] bool is_reached() const;

 private:
  std::atomic<bool> reached_ = false;
  std::atomic<bool> open_ = false;
};

}  // namespace spillway::test
