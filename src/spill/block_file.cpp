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

}  // namespace

void io_failed(std::string_view cause) {
  throw Error(
      ErrorCode::spill_io_failed,
      std::string(cause) + ". Check the disk under spill_dir and start again: the transaction will be sent anew");
}

BlockFile::BlockFile(std::unique_ptr<File> file, Protection protection)
    : file_(std::move(file)), seal_(Seal::make(protection)) {}

std::uint64_t BlockFile::stored_size(std::uint64_t bytes) noexcept {
  return bytes + (bytes + max_block - 1) / max_block * sizeof(BlockHeader);
}

void BlockFile::append(std::string_view bytes) {
  const auto stored = std::make_unique_for_overwrite<char[]>(sizeof(BlockHeader) + std::min(bytes.size(), max_block));
  while (!bytes.empty()) {
    const std::span<char> block(&stored[sizeof(BlockHeader)], std::min(bytes.size(), max_block));
    bytes.remove_prefix(bytes.copy(block.data(), block.size()));
    const BlockHeader header{static_cast<std::uint32_t>(block.size()), seal_->close(written_, block)};
    std::memcpy(stored.get(), &header, sizeof header);
    file_->append({stored.get(), sizeof header + block.size()});
    written_ += sizeof header + block.size();
  }
}

std::size_t BlockFile::read(std::span<char> into) {
  if (read_ == written_) return 0;
  BlockHeader header{};
  file_->read(read_, {reinterpret_cast<char*>(&header), sizeof header});
  if (header.size == 0 || header.size > max_block || read_ + sizeof header + header.size > written_) {
    io_failed("a block of a spill file has an impossible length");
  }
  const std::span<char> block = into.first(header.size);
  file_->read(read_ + sizeof header, block);
  if (!seal_->open(read_, block, header.tag)) io_failed("a block of a spill file is not what was written");
  read_ += sizeof header + block.size();
  return block.size();
}

}  // namespace spillway::spill
