#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace spillway::spill {

enum class Protection : bool { checksum, encryption };

/// Ties each block of one file to its content and its place.
class Seal {
 public:
  using Tag = std::array<unsigned char, 16>;

  /// xxHash, or AES-256-GCM under a key that only this object ever holds.
  [[nodiscard]] static std::unique_ptr<Seal> make(Protection protection);

  virtual ~Seal() = default;

  /// Turns the block into what is to be stored, in place. No `offset` may be used twice.
  [[nodiscard]] virtual Tag close(std::uint64_t offset, std::span<char> block) = 0;

  /// Undoes `close`. False if the block is not what was stored at `offset`.
  [[nodiscard]] virtual bool open(std::uint64_t offset, std::span<char> block, Tag tag) = 0;
};

}  // namespace spillway::spill
