#include "snapshot/intake.hpp"

#include <algorithm>

namespace spillway::snapshot {

using assembly::Room;

Intake::Intake(const Context& context, Timestamp taken_at)
    : context_(context),
      taken_at_(taken_at),
      transaction_size_(std::min(MiB, context.options.max_inflight_lag / 8 / context.options.snapshot_workers)),
      draft_(context.window) {}

void Intake::add(const std::shared_ptr<const Relation>& relation, Op op, std::string_view line) {
  if (relation_ && draft_.size() + line.size() > transaction_size_) commit();
  if (!relation_) {
    context_.host.admit([&] { return context_.assembler.admission(draft_.open(0, Xid::none)); });
    relation_ = relation;
  }
  const assembly::Frame frame{.op = op, .payload = line};
  if (draft_.append(frame) == Room::made) return;
  context_.host.admit([&] { return context_.assembler.admission(draft_.append(frame)); });
}

void Intake::commit(std::vector<model::TableNote> notes) {
  assembly::Outbox& outbox = context_.assembler.outbox();
  if (relation_) {
    assembly::Binding binding{std::move(relation_), assembly::Treatment::backfill};
    const Lsn position = outbox.position();
    outbox.put(draft_, {.commit_lsn = position, .end_lsn = position, .commit_time = taken_at_, .snapshot = true},
               {&binding, 1}, std::move(notes));
    draft_.release();
  } else if (!notes.empty()) {
    outbox.post_position().notes = std::move(notes);
  }
  context_.host.hand_over();
}

}  // namespace spillway::snapshot
