#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "spill/seal.hpp"
#include "spill/storage.hpp"

namespace spillway::spill {

/// A run of bytes on disk, written once and then read once, in sealed blocks. There is no fsync: nothing here is needed
/// after a crash. Every fault, a short file included, is `spill_io_failed`.
class BlockFile {
 public:
  /// Writes that are aligned to this cost the kernel a third less, so a block that ends just short of it is padded.
  static constexpr std::size_t stride = std::size_t{64} * 1024;
  static constexpr std::size_t header_size = 20;
  static constexpr std::size_t max_block = stride - header_size;

  BlockFile(std::unique_ptr<File> file, Protection protection);

  /// What becomes of a file of this size when `append` is given so many bytes.
  [[nodiscard]] static std::uint64_t size_after(std::uint64_t size, std::uint64_t bytes) noexcept;

  void append(std::string_view bytes);

  /// Puts the next block at the start of `into`, which has room for `max_block`, and returns its size: 0 at the end.
  [[nodiscard]] std::size_t read(std::span<char> into);

  /// No fewer bytes than `read` has yet to give.
  [[nodiscard]] std::uint64_t unread_size() const noexcept { return written_ - read_; }

 private:
  std::unique_ptr<File> file_;
  std::unique_ptr<Seal> seal_;
  std::uint64_t written_ = 0;
  std::uint64_t read_ = 0;
};

}  // namespace spillway::spill
