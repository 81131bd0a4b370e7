#include "delivery/replay.hpp"

namespace spillway::delivery {

Replay::Replay(const assembly::Batch::Entry& entry, assembly::ChangeReader& changes, progress::Ledger& ledger,
               const std::shared_ptr<progress::AckInbox>& inbox)
    : Transaction(entry.header),
      changes_(changes),
      ledger_(ledger),
      inbox_(inbox),
      step_{.position = end_lsn(), .data_position = end_lsn(), .commit_time = commit_time()} {
  changes_.start(entry);
}

Ack Replay::defer() {
  if (!completion_) completion_ = std::make_shared<progress::Completion>(inbox_);
  return Ack(completion_);
}

progress::Step& Replay::finish() {
  if (failure_) std::rethrow_exception(failure_);
  step_.completion = std::move(completion_);
  return step_;
}

const Change* Replay::next() {
  if (failure_) std::rethrow_exception(failure_);
  try {
    const Change::Parts* const parts = advance();
    return parts == nullptr ? nullptr : &change_.emplace(*parts);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

const Change::Parts* Replay::advance() {
  if (upcoming_ == nullptr) {
    const Change::Parts* const parts = changes_.next();
    if (parts == nullptr) return nullptr;
    ++changes_read_;
    if (parts->relation != nullptr ? parts->relation == last_observed_ : parts->op != Op::truncate) return parts;
    upcoming_ = parts;
    unobserved_ = parts->op == Op::truncate ? parts->truncate.relations : std::span(&parts->relation, 1);
  }
  const Change::Parts* const schema_change = next_schema_change();
  return schema_change != nullptr ? schema_change : std::exchange(upcoming_, nullptr);
}

const Change::Parts* Replay::next_schema_change() {
  while (!unobserved_.empty()) {
    last_observed_ = unobserved_.front();
    unobserved_ = unobserved_.subspan(1);
    if (const auto before = ledger_.observe(*last_observed_, step_.notes)) {
      announcement_ = std::make_unique<Announcement>();
      announcement_->diff = SchemaChange::between(*before, *last_observed_);
      announcement_->parts = {.op = Op::schema,
                              .id = upcoming_->id,
                              .relation = last_observed_,
                              .schema = &announcement_->diff,
                              .backfilling = upcoming_->backfilling};
      return &announcement_->parts;
    }
  }
  return nullptr;
}

}  // namespace spillway::delivery
