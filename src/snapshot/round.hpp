#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "snapshot/host.hpp"
#include "snapshot/intake.hpp"
#include "snapshot/plan.hpp"
#include "snapshot/schedule.hpp"
#include "snapshot/worker.hpp"

namespace spillway::snapshot {

/// Copying under one exported snapshot. The workers share the reader's thread: the servers do the heavy work.
class Round {
 public:
  /// Imports the snapshot, after which its exporter may go.
  Round(const Context& context, Plan& plan, const std::string& snapshot);

  /// The stream must stand at the snapshot's position. `before` is a survey from before the slot was asked for: a table
  /// that joined later may have had writers whose first rows are in neither the snapshot nor the stream. False if
  /// nothing could be copied.
  bool run(const Survey& before);

 private:
  struct Lane {
    Lane(const Context& context, const std::string& snapshot, Timestamp taken_at)
        : worker(context.connector.connect(), snapshot), intake(context, taken_at) {}

    Worker worker;
    Intake intake;
    std::shared_ptr<PartJob> job;        ///< Null while idle.
    std::optional<PageRange> new_pages;  ///< None while rereading.
  };

  [[nodiscard]] std::vector<TableJob> choose_tables(const Survey& before);
  /// Whether any part that is not done has pages. A partition that is made ahead of its time has none.
  [[nodiscard]] bool has_pages_left(TableJob& job);
  void copy(Schedule& schedule);
  /// Abandons the table if that fails.
  [[nodiscard]] std::optional<Worker::Locked> lock(Worker& worker, TableJob& job, RelationId part);
  void start_range(Lane& lane, const std::shared_ptr<PartJob>& job);
  void reset_table(Lane& lane, const TableJob& job);
  /// Reads a fair share. False if the worker has nothing for now.
  bool read(Lane& lane);
  void finish_range(Lane& lane);

  const Context& context_;
  Plan& plan_;
  std::list<Lane> lanes_;
  std::uint64_t horizon_ = 0;
  bool has_copied_ = false;
  bool has_abandoned_ = false;
};

}  // namespace spillway::snapshot
