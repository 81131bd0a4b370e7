#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include <spillway/transaction.hpp>

#include "assembly/gauge.hpp"
#include "spill/block_file.hpp"

namespace spillway::assembly {

/// One change, undecoded.
struct Frame {
  struct [[gnu::packed]] Header {
    std::uint32_t size;
    Xid xid;                ///< Of the subtransaction, if the change was streamed.
    std::uint32_t binding;  ///< Which of its transaction's relations it is a row of.
    Op op;
  };

  Op op = Op::insert;
  Xid xid = Xid::none;
  std::uint32_t binding = 0;
  std::string_view payload{};

  [[nodiscard]] std::size_t stored_size() const noexcept { return sizeof(Header) + payload.size(); }
  [[nodiscard]] Header header() const noexcept {
    return {static_cast<std::uint32_t>(payload.size()), xid, binding, op};
  }
};

/// A sequence of frames: the oldest perhaps in a spill file, the rest in blocks of memory. It keeps the gauges true,
/// but leaves the ceilings to the `Window`.
class Frames {
 public:
  explicit Frames(Gauges& gauges) noexcept
      : pool_(&gauges.blocks), memory_(gauges.memory), disk_(gauges.disk), descriptor_(gauges.files) {}

  [[nodiscard]] std::uint64_t resident_bytes() const noexcept { return memory_.amount(); }
  /// Of all frames, wherever they are.
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  [[nodiscard]] bool is_spilled() const noexcept { return file_ != nullptr; }

  // Writing to memory.

  [[nodiscard]] bool has_room(std::size_t bytes) const noexcept {
    return !blocks_.empty() && blocks_.back().room() >= bytes;
  }
  /// The memory that `grow` takes. Blocks double up to `largest`, so that a small transaction stays small.
  [[nodiscard]] std::size_t growth(std::size_t bytes, std::size_t largest) const noexcept;
  void grow(std::size_t growth);
  /// Gives back the unused end of the last block, if that is much. Otherwise large frames could waste half the window.
  void trim();

  /// Needs `has_room`.
  void append(const Frame& frame) noexcept {
    new (claim(sizeof(Frame::Header))) Frame::Header(frame.header());
    put(frame.payload);
  }

  /// Moves in the frames of `other`, which is not spilled and keeps a block for its next use. Needs `has_room`.
  void absorb(Frames& other) noexcept;

  // Writing to disk.

  void spill_to(std::unique_ptr<spill::BlockFile> file) noexcept;
  [[nodiscard]] std::uint64_t disk_for_oldest_block() const noexcept;
  void spill_oldest_block();
  [[nodiscard]] std::uint64_t disk_for_all_and(const Frame& frame) const noexcept;
  /// Spills all that is in memory, and then `frame`, which never takes up memory of ours.
  void spill_all_and(const Frame& frame);

 private:
  friend class FrameReader;

  struct Block {
    BlockPool::Bytes bytes;
    std::size_t capacity;
    std::size_t used;

    [[nodiscard]] std::size_t room() const noexcept { return capacity - used; }
    [[nodiscard]] std::string_view view() const noexcept { return {bytes.get(), used}; }
  };

  /// A list node, and the allocator's headers for it and the bytes.
  static constexpr std::size_t block_overhead = sizeof(Block) + 56;

  char* claim(std::size_t bytes) noexcept {
    Block& block = blocks_.back();
    size_ += bytes;
    return block.bytes.get() + std::exchange(block.used, block.used + bytes);
  }

  void put(std::string_view bytes) noexcept { bytes.copy(claim(bytes.size()), bytes.size()); }

  [[nodiscard]] std::uint64_t disk_for(std::size_t bytes) const noexcept;
  void write(std::string_view bytes);
  void drop_oldest_block() noexcept;

  BlockPool* pool_;
  // The charges come first, so that they are released last.
  Charge memory_;
  Charge disk_;
  Charge descriptor_;
  std::unique_ptr<spill::BlockFile> file_;
  std::list<Block> blocks_;
  std::uint64_t size_ = 0;
};

/// Reads `Frames` from the start, once. A spill file is read lazily, a block at a time.
class FrameReader {
 public:
  explicit FrameReader(Frames& frames) noexcept
      : file_(frames.file_.get()), block_(frames.blocks_.begin()), end_(frames.blocks_.end()) {}

  /// The frame is valid until the next call. Throws `spill_io_failed`, also if there is no frame left.
  [[nodiscard]] Frame next() {
    Frame::Header header{};
    if (unread_.size() < sizeof header) gather(sizeof header);
    std::memcpy(&header, unread_.data(), sizeof header);
    const std::size_t size = sizeof header + header.size;
    if (unread_.size() < size) gather(size);
    const Frame frame{header.op, header.xid, header.binding, {unread_.data() + sizeof header, header.size}};
    unread_.remove_prefix(size);
    return frame;
  }

 private:
  /// Makes `unread_` at least so long. Only in a file can a frame span blocks.
  void gather(std::size_t bytes);
  void gather_from_file(std::size_t bytes);

  spill::BlockFile* file_;
  std::list<Frames::Block>::const_iterator block_;
  std::list<Frames::Block>::const_iterator end_;
  std::string_view unread_;
  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
};

}  // namespace spillway::assembly
