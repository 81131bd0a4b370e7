#pragma once

#include <cstdint>
#include <list>
#include <memory>

#include "snapshot/page_ranges.hpp"
#include "snapshot/plan.hpp"
#include "snapshot/survey.hpp"

namespace spillway::snapshot {

/// One table's work in one round.
struct TableJob {
  RelationId id;
  PublishedTable table;
  Shape shape;
  bool begun = false;
  bool abandoned = false;  ///< It will be taken up again in a later round.
};

/// One part's work in one round: the pages never copied, and then those of earlier rounds once more, for rows that have
/// moved there since.
struct PartJob {
  std::shared_ptr<TableJob> table;
  RelationId id;
  PageRanges to_copy;
  PageRanges to_reread;
  std::size_t in_flight = 0;

  [[nodiscard]] const Part& part() const { return table->table.parts.at(id); }
  [[nodiscard]] bool is_handed_out() const noexcept { return to_copy.empty() && to_reread.empty(); }
};

/// The order of a round's work, and what its time limit may cut off.
class Schedule {
 public:
  /// Small tables go first, so that few wait behind a large one.
  Schedule(std::vector<TableJob> tables, const Plan& plan);

  /// The part to take the next range from; null if there is none.
  [[nodiscard]] std::shared_ptr<PartJob> next();

  /// Leaves only what is of no use unless it is finished in this round: a keyless table that is begun, and the
  /// rereading of a part whose other pages are all handed out.
  void run_out_of_time();

 private:
  std::list<std::shared_ptr<PartJob>> parts_;
  std::shared_ptr<PartJob> last_;
};

/// Whether what earlier rounds copied of the table is of no use, as of a snapshot with this xmin.
[[nodiscard]] bool is_stale(const TableCopy& copy, const TableJob& job, std::uint64_t horizon);

}  // namespace spillway::snapshot
