#pragma once

// The seam between spill and the file system. Every failure is `spill_io_failed`.

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace spillway::spill {

/// An anonymous file that vanishes with this object.
class File {
 public:
  virtual ~File() = default;
  virtual void append(std::string_view bytes) = 0;
  /// Fills `into` completely.
  virtual void read(std::uint64_t offset, std::span<char> into) = 0;
};

class Storage {
 public:
  virtual ~Storage() = default;
  [[nodiscard]] virtual std::unique_ptr<File> create() = 0;
};

/// Throws `spill_io_failed`. `cause` must hold none of the file's bytes.
[[noreturn]] void io_failed(std::string_view cause);

}  // namespace spillway::spill
