#include "snapshot/plan.hpp"

#include <memory>

#include "snapshot/page_ranges.hpp"

namespace spillway::snapshot {

using assembly::Treatment;

Plan::Plan(const model::Tables& checkpointed, SnapshotMode mode, assembly::Treatments& treatments)
    : mode_(mode), treatments_(treatments), copies_(checkpointed.copies) {
  // A table that no survey has seen was published only for a while. Its changes are all that there is of it.
  treatments_.others = mode == SnapshotMode::none ? Treatment::deliver : Treatment::backfill;
  for (const auto& [table, copy] : copies_) track(table);
  for (const auto& [table, copy] : copies_) involved_.insert(table);  // only now, as `track` may start the count anew
}

void Plan::review(const Survey& published, const DroppedAmong& dropped_among) {
  std::erase_if(copies_, [&](const auto& entry) {
    const RelationId table = entry.first;
    if (published.contains(table)) return false;
    notes_.push_back({table, model::TableNote::Copy()});
    treatments_.tables.erase(table);
    unfinished_.erase(table);
    involved_.erase(table);
    return true;
  });
  parts_.clear();
  without_deletes_.clear();
  std::map<RelationId, std::uint32_t> pages;
  for (const auto& [id, table] : published) {
    if (!table.publishes_deletes) without_deletes_.insert(id);
    // Whatever the mode, a copy that was begun is finished.
    if (mode_ != SnapshotMode::none || unfinished_.contains(id)) review(id, table, dropped_among);
    for (const auto& [part_id, part] : table.parts) {
      parts_[id].push_back(part_id);
      pages[part_id] = std::max(pages_[part_id], part.estimated_pages);
    }
  }
  pages_ = std::move(pages);
}

void Plan::review(RelationId id, const PublishedTable& table, const DroppedAmong& dropped_among) {
  if (copies_.contains(id) && of(id).awaits_reset) return track(id);
  if (!copies_.contains(id) || of(id).membership != table.membership) return restart(id);

  TableCopy copy = of(id);
  for (const auto& [part_id, part] : table.parts) {
    // A new partition may have come with rows. One that has been away may have lost some that the sink still has.
    const PartCopy& known = copy.parts.try_emplace(part_id, PartCopy{part.attachment}).first->second;
    if (known.attachment != part.attachment) return restart(id);
  }
  std::set<RelationId> detached;
  for (auto& [part_id, part] : copy.parts) {
    if (table.parts.contains(part_id)) continue;
    part = {.done = true};
    detached.insert(part_id);
  }
  if (copy == of(id)) return;
  for (const RelationId part : dropped_among(detached)) copy.parts.erase(part);
  set(id, std::move(copy));
}

void Plan::set(RelationId table, TableCopy copy) {
  copies_[table] = copy;
  notes_.push_back({table, std::make_shared<const TableCopy>(std::move(copy))});
  track(table);
}

void Plan::set(RelationId table, RelationId part, PartCopy copy) {
  copies_.at(table).parts[part] = copy;
  notes_.push_back({table, std::make_shared<const model::PartNote>(model::PartNote{part, std::move(copy)})});
  track(table);
}

void Plan::track(RelationId table) {
  const TableCopy& copy = of(table);
  if (copy.done()) {
    treatments_.tables[table] = Treatment::deliver;
    unfinished_.erase(table);
    return;
  }
  if (unfinished_.empty()) {
    involved_.clear();
    rows_ = 0;
  }
  treatments_.tables[table] =
      copy.awaits_reset && !without_deletes_.contains(table) ? Treatment::drop : Treatment::backfill;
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
