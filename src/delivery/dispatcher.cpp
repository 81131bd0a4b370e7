#include "delivery/dispatcher.hpp"

#include "delivery/replay.hpp"

namespace spillway::delivery {

Dispatcher::Dispatcher(const BatchLimits& limits, SinkCounters& counters, Hooks hooks)
    : limits_(limits), counters_(counters), hooks_(std::move(hooks)) {}

void Dispatcher::begin(Sink& sink, const Start& start) {
  inbox_ = std::make_shared<progress::AckInbox>(hooks_.on_ack);
  ledger_.emplace(start.checkpoint);
  awaits_snapshot_ = start.awaits_snapshot;
  if (start.is_stored) {
    hooks_.on_flushed(start.checkpoint);
    if (!awaits_snapshot_) hooks_.on_readable(start.checkpoint.position());
  } else {
    ledger_->record({});
    flush(sink);
  }
}

void Dispatcher::load(std::unique_ptr<assembly::Batch> batch) {
  batch_ = std::move(batch);
  changes_.emplace(*batch_);
  next_entry_ = 0;
}

void Dispatcher::drop_batch() noexcept {
  changes_.reset();
  batch_ = nullptr;
}

bool Dispatcher::write_next(Sink& sink) {
  inbox_->rethrow_failure();
  if (batch_->entries.empty()) {
    progress::Step position_only;
    record(position_only);
    return false;
  }
  write(sink, batch_->entries[next_entry_++]);
  const bool limit_reached = unflushed_.transactions >= limits_.transactions || unflushed_.bytes >= limits_.bytes ||
                             Clock::now() - unflushed_.since >= limits_.time;
  if (limit_reached) flush(sink);
  return limit_reached;
}

void Dispatcher::write(Sink& sink, const assembly::Batch::Entry& entry) {
  if (unflushed_.transactions++ == 0) {
    unflushed_.since = Clock::now();
    counters_.oldest_unflushed_commit = ledger_->oldest_unfinished_commit().value_or(entry.header.commit_time);
  }
  unflushed_.bytes += entry.bytes;
  if (entry.header.snapshot) told_of_completion_ = false;
  count(counters_.transactions);
  if (batch_->frames.is_spilled()) count(counters_.spilled_transactions);

  Replay transaction(entry, *changes_, *ledger_, inbox_);
  sink.write(transaction);
  count(counters_.changes, transaction.changes_read());
  record(transaction.finish());
}

void Dispatcher::record(progress::Step& step) {
  // Whatever has to wait in the ledger goes on counting against the window.
  if (step.completion || !ledger_->is_settled()) step.hold = batch_;
  if (next_entry_ == batch_->entries.size()) {
    step.position = batch_->position;
    step.notes.insert(step.notes.end(), batch_->notes.begin(), batch_->notes.end());
    step.completes_snapshot = batch_->completes_snapshot;
    drop_batch();
  }
  ledger_->record(std::move(step));
}

void Dispatcher::flush(Sink& sink) {
  if (!ledger_) return;
  ledger_->collect();
  inbox_->rethrow_failure();
  unflushed_ = {};
  const auto due = ledger_->take_due();
  if (!due) return;
  sink.flush(due->checkpoint);
  count(counters_.flushes);
  counters_.oldest_unflushed_commit = ledger_->oldest_unfinished_commit().value_or(SinkCounters::nothing_unflushed);
  hooks_.on_flushed(due->checkpoint);
  if (due->completes_snapshot) {
    if (!told_of_completion_) sink.snapshot_complete();
    awaits_snapshot_ = false;
  }
  told_of_completion_ = ledger_->copies_done() && (told_of_completion_ || due->completes_snapshot);
  if (!awaits_snapshot_ && ledger_->copies_done()) hooks_.on_readable(due->checkpoint.position());
}

void Dispatcher::discard(Sink& sink) noexcept {
  sink.discard();
  drop_batch();
  ledger_.reset();
  unflushed_ = {};
  counters_.oldest_unflushed_commit = SinkCounters::nothing_unflushed;
}

}  // namespace spillway::delivery
