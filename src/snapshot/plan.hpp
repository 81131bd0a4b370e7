#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/stats.hpp>

#include "assembly/assembler.hpp"
#include "model/table_book.hpp"
#include "snapshot/survey.hpp"

namespace spillway::snapshot {

using model::PartCopy;
using model::TableCopy;

/// The reader's view of how far each table's copy has come. It runs ahead of the checkpoint, which catches up through
/// the notes that every change here leaves. It keeps the assembler's treatments in step.
class Plan {
 public:
  Plan(const model::Tables& checkpointed, SnapshotMode mode, assembly::Treatments& treatments);

  /// Gives those of the tables that no longer exist.
  using DroppedAmong = std::function<std::vector<RelationId>(const std::set<RelationId>&)>;

  /// Follows the publications: tables that joined await a reset, and those that left are forgotten.
  void review(const Survey& published, const DroppedAmong& dropped_among);

  /// The table is to be copied from the start.
  void restart(RelationId table) { set(table, TableCopy()); }
  void set(RelationId table, TableCopy copy);
  void set(RelationId table, RelationId part, PartCopy copy);

  [[nodiscard]] const TableCopy& of(RelationId table) const { return copies_.at(table); }
  [[nodiscard]] const std::set<RelationId>& unfinished() const noexcept { return unfinished_; }

  /// The changes since the last call, to travel to the sink behind the work that they describe.
  [[nodiscard]] std::vector<model::TableNote> take_notes() noexcept { return std::exchange(notes_, {}); }

  // For progress only.
  void set_size(RelationId part, std::uint32_t pages) { pages_[part] = pages; }
  void count_rows(std::uint64_t rows) noexcept { rows_ += rows; }
  [[nodiscard]] SnapshotStats stats() const;

 private:
  void review(RelationId id, const PublishedTable& table, const DroppedAmong& dropped_among);
  void track(RelationId table);

  SnapshotMode mode_;
  assembly::Treatments& treatments_;
  std::map<RelationId, TableCopy> copies_;
  std::set<RelationId> without_deletes_;  ///< No copy can stand in for the changes of these, since rows go unannounced.
  std::set<RelationId> unfinished_;
  std::vector<model::TableNote> notes_;

  std::set<RelationId> involved_;                        ///< In the snapshot under way.
  std::map<RelationId, std::vector<RelationId>> parts_;  ///< As last surveyed.
  std::map<RelationId, std::uint32_t> pages_;
  std::uint64_t rows_ = 0;
};

}  // namespace spillway::snapshot
