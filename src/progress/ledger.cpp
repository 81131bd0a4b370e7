#include "progress/ledger.hpp"

#include <algorithm>
#include <utility>

namespace spillway::progress {

Ledger::Ledger(const Checkpoint& start)
    : source_(start.source()),
      position_(start.position()),
      data_position_(start.data_position()),
      tables_(start.tables()->tables()),
      book_(start.tables()),
      copies_done_(tables_.copies_done()) {
  seen_.insert(tables_.layouts.begin(), tables_.layouts.end());
}

std::shared_ptr<const Relation> Ledger::observe(const Relation& relation, std::vector<model::TableNote>& notes) {
  std::shared_ptr<const Relation>& seen = seen_[relation.id()];
  if (seen.get() == &relation) return nullptr;
  std::shared_ptr<const Relation> before = std::exchange(seen, relation.shared_from_this());
  if (before && same_layout(*before, relation)) return nullptr;
  notes.push_back({relation.id(), seen});
  return before;
}

void Ledger::record(Step&& step) {
  for (const model::TableNote& note : step.notes) {
    const auto* layout = std::get_if<model::TableNote::Layout>(&note.entry);
    if (layout != nullptr && !*layout) seen_.erase(note.table);
  }
  if (unfinished_.empty() && !step.completion) {
    apply(step);
  } else {
    unfinished_.push_back(std::move(step));
  }
}

void Ledger::collect() {
  while (!unfinished_.empty() && (!unfinished_.front().completion || unfinished_.front().completion->is_done())) {
    apply(unfinished_.front());
    unfinished_.pop_front();
  }
}

std::optional<Timestamp> Ledger::oldest_unfinished_commit() const noexcept {
  return unfinished_.empty() ? std::nullopt : unfinished_.front().commit_time;
}

void Ledger::apply(const Step& step) {
  position_ = std::max(position_, step.position);
  data_position_ = std::max(data_position_, step.data_position);
  for (const model::TableNote& note : step.notes) tables_.apply(note);
  if (!step.notes.empty()) book_ = nullptr;
  completes_snapshot_ |= step.completes_snapshot;
  due_ = true;
}

std::optional<Ledger::Due> Ledger::take_due() {
  if (!std::exchange(due_, false)) return std::nullopt;
  if (!book_) {
    book_ = std::make_shared<const model::TableBook>(tables_);
    copies_done_ = tables_.copies_done();
  }
  return Due{{source_, position_, data_position_, book_}, std::exchange(completes_snapshot_, false) && copies_done_};
}

}  // namespace spillway::progress
