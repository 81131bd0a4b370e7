#include "assembly/outbox.hpp"

#include <iterator>

namespace spillway::assembly {

void Outbox::put(Draft& draft, const Transaction::Header& header, std::span<Binding> bindings,
                 std::vector<model::TableNote> notes) {
  const std::uint64_t bytes = draft.size();
  const bool packed = notes.empty() && pack(draft, bindings.size());
  if (!packed) close_pack();
  advance(header.end_lsn);
  Batch& batch = packed ? *pack_ : post(std::make_unique<Batch>(window_.gauges()));
  if (!packed) {
    batch.frames = draft.frames_.take();
    batch.bookkeeping = std::move(draft.bookkeeping_);
    batch.origin = std::move(draft.origin_);
    batch.rolled_back = std::move(draft.rolled_back_);
    batch.notes = std::move(notes);
  }
  Batch::Entry& entry = batch.entries.emplace_back(Batch::Entry{header, draft.frame_count_, bytes,
                                                                static_cast<std::uint32_t>(batch.bindings.size()),
                                                                static_cast<std::uint32_t>(bindings.size())});
  entry.header.origin = batch.origin;
  batch.bindings.insert(batch.bindings.end(), std::move_iterator(bindings.begin()), std::move_iterator(bindings.end()));
}

bool Outbox::pack(Draft& draft, std::size_t binding_count) {
  const std::size_t block_size = window_.block_size();
  const std::size_t bytes = draft.size();
  if (bytes > block_size / 8 || draft.is_spilled() || draft.holds_layouts_ || !draft.rolled_back_.empty()) return false;
  if (pack_ && (pack_->frames.size() >= block_size || pack_->origin != draft.origin_)) close_pack();

  const Frames none(window_.gauges());
  const Frames& frames = pack_ ? pack_->frames : none;
  const std::size_t growth = frames.has_room(bytes) ? 0 : frames.growth(bytes, block_size / 4);
  // Twice, since vectors double.
  const std::size_t bookkeeping =
      2 * (sizeof(Batch::Entry) + binding_count * sizeof(Binding)) + (pack_ ? 0 : sizeof(Batch) + draft.origin_.size());
  if (!window_.fits(growth + bookkeeping)) return false;

  if (!pack_) {
    pack_ = std::make_unique<Batch>(window_.gauges());
    pack_->origin = draft.origin_;
  }
  if (growth > 0) pack_->frames.grow(growth);
  pack_->frames.absorb(draft.frames_);
  pack_->bookkeeping.add(bookkeeping);
  return true;
}

Batch& Outbox::post_position() {
  close_pack();
  return post(std::make_unique<Batch>(window_.gauges()));
}

Batches Outbox::take_all() {
  close_pack();
  return take_full();
}

void Outbox::close_pack() {
  if (pack_) post(std::move(pack_));
}

Batch& Outbox::post(std::unique_ptr<Batch> batch) {
  batch->position = posted_ = position_;
  return *full_.emplace_back(std::move(batch));
}

}  // namespace spillway::assembly
