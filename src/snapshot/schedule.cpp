#include "snapshot/schedule.hpp"

#include <algorithm>
#include <map>

namespace spillway::snapshot {

Schedule::Schedule(std::vector<TableJob> tables, const Plan& plan) {
  std::multimap<std::uint64_t, std::shared_ptr<TableJob>> by_size;
  for (TableJob& job : tables) {
    std::uint64_t pages = 0;
    for (const auto& [id, part] : job.table.parts) pages += part.estimated_pages;
    by_size.emplace(pages, std::make_shared<TableJob>(std::move(job)));
  }
  for (const auto& [pages, job] : by_size) {
    const TableCopy& copy = plan.of(job->id);
    for (const auto& [id, part] : job->table.parts) {
      const auto earlier = copy.parts.find(id);
      if (!copy.awaits_reset && (earlier == copy.parts.end() || earlier->second.done)) continue;
      const PageRanges copied = copy.awaits_reset ? PageRanges() : earlier->second.copied;
      parts_.push_back(std::make_shared<PartJob>(PartJob{job, id, complement(copied), copied}));
    }
  }
}

std::shared_ptr<PartJob> Schedule::next() {
  while (!parts_.empty() && (parts_.front()->is_handed_out() || parts_.front()->table->abandoned)) parts_.pop_front();
  return last_ = parts_.empty() ? nullptr : parts_.front();
}

void Schedule::run_out_of_time() {
  parts_.remove_if([&](const std::shared_ptr<PartJob>& part) {
    const bool is_being_reread = part == last_ && part->to_copy.empty();
    return !is_being_reread && !(part->table->begun && !part->table->shape.keyed);
  });
}

bool is_stale(const TableCopy& copy, const TableJob& job, std::uint64_t horizon) {
  constexpr std::uint64_t comparable_xids = std::uint64_t{1} << 30;
  return std::any_of(copy.parts.begin(), copy.parts.end(), [&](const auto& entry) {
    const auto& [id, earlier] = entry;
    const auto part = job.table.parts.find(id);
    return earlier.filenode != 0 && part != job.table.parts.end() &&
           (part->second.filenode != earlier.filenode || horizon > earlier.horizon + comparable_xids);
  });
}

}  // namespace spillway::snapshot
