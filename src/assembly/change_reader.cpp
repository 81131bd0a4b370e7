#include "assembly/change_reader.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "pgoutput/copy_text.hpp"
#include "pgoutput/decoder.hpp"

namespace spillway::assembly {
namespace {

[[noreturn]] void misshapen() { spill::io_failed("a stored change is misshapen"); }

template <typename Message>
Message stored_message(const Frame& frame) {
  pgoutput::AnyMessage message = pgoutput::decode(frame.payload, pgoutput::Framing::plain);
  if (!std::holds_alternative<Message>(message)) misshapen();
  return std::get<Message>(std::move(message));
}

}  // namespace

void ChangeReader::start(const Batch::Entry& entry) {
  for (; frames_left_ > 0; --frames_left_) static_cast<void>(frames_.next());
  bindings_ = std::span(batch_.bindings).subspan(entry.first_binding, entry.binding_count);
  frames_left_ = entry.frame_count;
  next_ordinal_ = 0;
  parts_.id.commit_lsn = entry.header.commit_lsn;
}

const Change::Parts* ChangeReader::next() {
  while (frames_left_ > 0) {
    --frames_left_;
    const Frame frame = frames_.next();
    if (is_rolled_back(frame.xid)) continue;
    parts_.id.ordinal = next_ordinal_++;  // dropped changes count, so that ids do not depend on snapshots
    if (decode(frame)) return &parts_;
  }
  return nullptr;
}

bool ChangeReader::decode(const Frame& frame) {
  parts_.op = frame.op;
  parts_.relation = nullptr;
  parts_.before = parts_.after = nullptr;
  parts_.backfilling = false;
  if (frame.op == Op::truncate) return decode_truncate(frame);
  if (frame.op == Op::message) {
    parts_.message = stored_message<pgoutput::LogicalMessage>(frame).message;
    return true;
  }

  const auto& [relation, treatment] = binding(frame.binding);
  if (treatment == Treatment::drop) return false;
  parts_.relation = relation.get();
  parts_.backfilling = treatment == Treatment::backfill;
  if (frame.op == Op::insert || frame.op == Op::update || frame.op == Op::remove) {
    const auto tuples = pgoutput::decode_tuples(frame.op, frame.payload, *relation, cells_for(*relation));
    parts_.before = tuples.before;
    parts_.after = tuples.after;
  } else if (frame.op == Op::read) {
    pgoutput::decode_copy_line(frame.payload, cells_for(*relation).first(relation->columns().size()), unescaped_);
    parts_.after = cells_.data();
  } else if (frame.op != Op::reset) {
    misshapen();
  }
  return true;
}

bool ChangeReader::decode_truncate(const Frame& frame) {
  const auto truncate = stored_message<pgoutput::TruncateMessage>(frame);
  truncated_.clear();
  for (const RelationId index : truncate.relations) {  // stored as indexes of bindings
    const auto& [relation, treatment] = binding(model::raw(index));
    if (treatment != Treatment::drop) truncated_.push_back(relation.get());
  }
  parts_.truncate = {truncated_, truncate.cascade, truncate.restart_identity};
  return !truncated_.empty();
}

const Binding& ChangeReader::binding(std::uint32_t index) const {
  if (index >= bindings_.size()) misshapen();
  return bindings_[index];
}

std::span<Cell> ChangeReader::cells_for(const Relation& relation) {
  const std::size_t needed = 2 * relation.columns().size() + 1;  // never none: a null row means no row
  if (cells_.size() < needed) cells_.resize(needed);
  return cells_;
}

bool ChangeReader::is_rolled_back(Xid xid) const noexcept {
  return std::binary_search(batch_.rolled_back.begin(), batch_.rolled_back.end(), xid);
}

}  // namespace spillway::assembly
