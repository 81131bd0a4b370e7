#include "spill/block_file.hpp"

#include <algorithm>
#include <cstring>

#include <spillway/error.hpp>

namespace spillway::spill {
namespace {

struct BlockHeader {
  std::uint32_t size;
  Seal::Tag tag;
};
static_assert(sizeof(BlockHeader) == BlockFile::header_size);

std::uint64_t end_of_block(std::uint64_t start, std::size_t content) noexcept {
  const std::uint64_t end = start + sizeof(BlockHeader) + content;
  const std::uint64_t gap = -end % BlockFile::stride;
  return gap <= content / 32 ? end + gap : end;
}

}  // namespace

void io_failed(std::string_view cause) {
  throw Error(
      ErrorCode::spill_io_failed,
      std::string(cause) + ". Check the disk under spill_dir and start again: the transaction will be sent anew");
}

BlockFile::BlockFile(std::unique_ptr<File> file, Protection protection)
    : file_(std::move(file)), seal_(Seal::make(protection)) {}

std::uint64_t BlockFile::size_after(std::uint64_t size, std::uint64_t bytes) noexcept {
  for (; bytes > max_block; bytes -= max_block) size = end_of_block(size, max_block);
  return bytes == 0 ? size : end_of_block(size, bytes);
}

void BlockFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t content = std::min(bytes.size(), max_block);
    const std::size_t size = end_of_block(written_, content) - written_;
    const auto stored = std::make_unique_for_overwrite<char[]>(size);
    const std::span<char> block(&stored[sizeof(BlockHeader)], content);
    bytes.remove_prefix(bytes.copy(block.data(), block.size()));
    const BlockHeader header{static_cast<std::uint32_t>(block.size()), seal_->close(written_, block)};
    std::memcpy(stored.get(), &header, sizeof header);
    std::fill(block.data() + content, stored.get() + size, '\0');
    file_->append({stored.get(), size});
    written_ += size;
  }
}

std::size_t BlockFile::read(std::span<char> into) {
  if (read_ == written_) return 0;
  BlockHeader header{};
  file_->read(read_, {reinterpret_cast<char*>(&header), sizeof header});
  if (header.size == 0 || header.size > max_block || end_of_block(read_, header.size) > written_) {
    io_failed("a block of a spill file has an impossible length");
  }
  const std::span<char> block = into.first(header.size);
  file_->read(read_ + sizeof header, block);
  if (!seal_->open(read_, block, header.tag)) io_failed("a block of a spill file is not what was written");
  read_ = end_of_block(read_, block.size());
  return block.size();
}

}  // namespace spillway::spill
