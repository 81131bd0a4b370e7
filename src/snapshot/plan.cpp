#include "snapshot/plan.hpp"

#include "snapshot/page_ranges.hpp"

namespace spillway::snapshot {

using assembly::Treatment;

Plan::Plan(const model::Tables& checkpointed, SnapshotMode mode, assembly::Treatments& treatments)
    : mode_(mode), treatments_(treatments), copies_(checkpointed.copies) {
  // A table that no survey has seen was published only for a while. Its changes are all that there is of it.
  treatments_.others = mode == SnapshotMode::none ? Treatment::deliver : Treatment::backfill;
  for (const auto& [table, copy] : copies_) track(table, *copy);
  for (const auto& [table, copy] : copies_) involved_.insert(table);
}

void Plan::review(const Survey& published) {
  std::erase_if(copies_, [&](const auto& entry) {
    const RelationId table = entry.first;
    if (published.contains(table)) return false;
    notes_.push_back({table, std::shared_ptr<const TableCopy>()});
    treatments_.tables.erase(table);
    unfinished_.erase(table);
    involved_.erase(table);
    return true;
  });
  parts_.clear();
  std::map<RelationId, std::uint32_t> pages;
  for (const auto& [id, table] : published) {
    // Whatever the mode, a copy that was begun is finished.
    if (mode_ != SnapshotMode::none || unfinished_.contains(id)) review(id, table);
    for (const auto& [part_id, part] : table.parts) {
      parts_[id].push_back(part_id);
      pages[part_id] = std::max(pages_[part_id], part.estimated_pages);
    }
  }
  pages_ = std::move(pages);
}

void Plan::review(RelationId id, const PublishedTable& table) {
  if (copies_.contains(id) && of(id).awaits_reset) return;
  if (!copies_.contains(id) || of(id).membership != table.membership) return restart(id);

  TableCopy copy = of(id);
  std::erase_if(copy.parts, [&](const auto& part) { return !table.parts.contains(part.first); });
  for (const auto& [part_id, part] : table.parts) copy.parts.try_emplace(part_id);  // it may have come with rows
  if (copy != of(id)) set(id, std::move(copy));
}

void Plan::set(RelationId table, TableCopy copy) {
  track(table, copy);
  notes_.push_back({table, copies_[table] = std::make_shared<const TableCopy>(std::move(copy))});
}

void Plan::track(RelationId table, const TableCopy& copy) {
  if (copy.done()) {
    treatments_.tables[table] = Treatment::deliver;
    unfinished_.erase(table);
    return;
  }
  if (unfinished_.empty()) {
    involved_.clear();
    rows_ = 0;
  }
  treatments_.tables[table] = copy.awaits_reset ? Treatment::drop : Treatment::backfill;
  unfinished_.insert(table);
  involved_.insert(table);
}

SnapshotStats Plan::stats() const {
  std::uint64_t total = 0;
  std::uint64_t done = 0;
  for (const RelationId table : involved_) {
    const auto& copied = of(table).parts;
    for (const RelationId part : parts_.at(table)) {
      const std::uint32_t pages = std::max(pages_.at(part), 1U);
      total += pages;
      if (const auto found = copied.find(part); found != copied.end()) {
        done += found->second.done ? pages : count_pages(found->second.copied, pages);
      }
    }
  }
  return {.tables = involved_.size(),
          .tables_done = involved_.size() - unfinished_.size(),
          .rows = rows_,
          .share_done = total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total)};
}

}  // namespace spillway::snapshot
