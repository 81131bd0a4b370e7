#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include <spillway/checkpoint.hpp>
#include <spillway/transaction.hpp>

#include "model/table_book.hpp"
#include "progress/completion.hpp"

namespace spillway::progress {

/// Work that the sink was given.
struct Step {
  Lsn position{};
  Lsn data_position{};  ///< Zero if the sink got no transaction.
  std::optional<Timestamp> commit_time{};
  std::vector<model::TableNote> notes{};
  bool completes_snapshot = false;
  std::shared_ptr<const Completion> completion{};  ///< Null if the work is finished already.
  std::shared_ptr<const void> hold{};              ///< Kept alive until it is.
};

/// Follows the sink's work from one checkpoint on, and says what may be flushed: the unbroken prefix of finished steps.
class Ledger {
 public:
  explicit Ledger(const Checkpoint& start);

  /// Notes that the sink is about to see a change to this relation. Returns the layout that it saw before, if another.
  [[nodiscard]] std::shared_ptr<const Relation> observe(const Relation& relation, std::vector<model::TableNote>& notes);

  void record(Step&& step);

  /// Moves past the deferred steps that are done by now.
  void collect();

  /// Whether every step is finished.
  [[nodiscard]] bool is_settled() const noexcept { return unfinished_.empty(); }
  [[nodiscard]] std::optional<Timestamp> oldest_unfinished_commit() const noexcept;

  struct Due {
    Checkpoint checkpoint;
    bool completes_snapshot;
  };

  /// The checkpoint to flush, if anything has been finished since the last call.
  [[nodiscard]] std::optional<Due> take_due();

  /// Whether the last checkpoint taken has no snapshot half done.
  [[nodiscard]] bool copies_done() const noexcept { return copies_done_; }

 private:
  void apply(const Step& step);

  SourceIdentity source_;
  std::deque<Step> unfinished_;
  std::unordered_map<RelationId, std::shared_ptr<const Relation>> seen_;  ///< Runs ahead of `tables_`.

  // As of the finished prefix.
  Lsn position_;
  Lsn data_position_;
  model::Tables tables_;
  std::shared_ptr<const model::TableBook> book_;  ///< Null if `tables_` has changed since it was made.
  bool copies_done_;
  bool due_ = false;
  bool completes_snapshot_ = false;
};

}  // namespace spillway::progress
