#include "assembly/frames.hpp"

#include <algorithm>
#include <bit>

namespace spillway::assembly {

using spill::BlockFile;

std::size_t Frames::growth(std::size_t bytes, std::size_t largest) const noexcept {
  constexpr std::uint64_t smallest = 256;
  // Sizes are kept to a few, so that blocks can be used again.
  const std::size_t step = std::max<std::size_t>(std::bit_floor(bytes) / 32, 1);
  const std::size_t doubled = std::min<std::uint64_t>(std::bit_ceil(std::max(size_, smallest)), largest);
  return std::max((bytes + step - 1) / step * step, doubled) + block_overhead;
}

void Frames::grow(std::size_t growth) {
  const std::size_t capacity = growth - block_overhead;
  blocks_.push_back({pool_->take(capacity), capacity, 0});
  memory_.add(growth);
}

void Frames::trim() {
  if (blocks_.empty() || blocks_.back().room() <= blocks_.back().capacity / 8) return;
  Block& block = blocks_.back();
  const std::size_t freed = block.room();
  Block exact{pool_->take(block.used), block.used, block.used};
  block.view().copy(exact.bytes.get(), block.used);
  block = std::move(exact);
  memory_.release(freed);
}

void Frames::absorb(Frames& other) noexcept {
  for (const Block& block : other.blocks_) put(block.view());
  while (other.blocks_.size() > 1) other.drop_oldest_block();
  if (!other.blocks_.empty()) other.blocks_.front().used = 0;
  other.size_ = 0;
}

void Frames::spill_to(std::unique_ptr<BlockFile> file) noexcept {
  file_ = std::move(file);
  descriptor_.add(1);
}

std::uint64_t Frames::disk_for_oldest_block() const noexcept { return disk_for(blocks_.front().used); }

void Frames::spill_oldest_block() {
  write(blocks_.front().view());
  drop_oldest_block();
}

std::uint64_t Frames::disk_for_all_and(const Frame& frame) const noexcept {
  std::uint64_t size = disk_.amount();
  for (const Block& block : blocks_) size = BlockFile::size_after(size, block.used);
  size = BlockFile::size_after(size, sizeof(Frame::Header));
  return BlockFile::size_after(size, frame.payload.size()) - disk_.amount();
}

void Frames::spill_all_and(const Frame& frame) {
  while (!blocks_.empty()) spill_oldest_block();
  const Frame::Header header = frame.header();
  write({reinterpret_cast<const char*>(&header), sizeof header});
  write(frame.payload);
  size_ += frame.stored_size();
}

std::uint64_t Frames::disk_for(std::size_t bytes) const noexcept {
  return BlockFile::size_after(disk_.amount(), bytes) - disk_.amount();
}

void Frames::write(std::string_view bytes) {
  disk_.add(disk_for(bytes.size()));
  file_->append(bytes);
}

void Frames::drop_oldest_block() noexcept {
  const std::size_t freed = blocks_.front().capacity + block_overhead;
  blocks_.pop_front();
  memory_.release(freed);
}

void FrameReader::gather(std::size_t bytes) {
  if (file_ != nullptr) gather_from_file(bytes);
  while (unread_.empty() && block_ != end_) unread_ = (block_++)->view();
  if (unread_.size() < bytes) spill::io_failed("a spill file ends inside a change");
}

void FrameReader::gather_from_file(std::size_t bytes) {
  std::size_t filled = unread_.size();
  const std::size_t needed = std::min<std::uint64_t>(bytes, filled + file_->unread_size()) + BlockFile::max_block;
  if (capacity_ < needed || capacity_ > 4 * needed) {  // the second gives back what a huge change took
    auto resized = std::make_unique_for_overwrite<char[]>(needed);
    unread_.copy(resized.get(), filled);
    buffer_ = std::move(resized);
    capacity_ = needed;
  } else if (filled > 0) {
    std::memmove(buffer_.get(), unread_.data(), filled);
  }
  while (filled < bytes && file_ != nullptr) {
    const std::size_t got = file_->read({&buffer_[filled], BlockFile::max_block});
    if (got == 0) file_ = nullptr;
    filled += got;
  }
  unread_ = {buffer_.get(), filled};
}

}  // namespace spillway::assembly
