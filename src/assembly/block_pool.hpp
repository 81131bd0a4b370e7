#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace spillway::assembly {

/// Keeps a few MiB of used blocks for the next ones. The allocator would give them back to the kernel, and faulting
/// them in again costs more than filling them. Safe from any thread.
class BlockPool {
 public:
  struct Return {
    BlockPool* pool = nullptr;
    std::size_t capacity = 0;

    void operator()(char* bytes) const noexcept { pool->put(bytes, capacity); }
  };
  using Bytes = std::unique_ptr<char[], Return>;

  BlockPool() { spares_.reserve(most_bytes / smallest); }

  /// Uninitialised. The pool must outlive them.
  [[nodiscard]] Bytes take(std::size_t capacity);

 private:
  static constexpr std::size_t smallest = std::size_t{16} << 10;
  static constexpr std::size_t most_bytes = std::size_t{4} << 20;

  struct Spare {
    std::unique_ptr<char[]> bytes;
    std::size_t capacity;
  };

  [[nodiscard]] static bool is_worth_keeping(std::size_t capacity) noexcept {
    return capacity >= smallest && capacity <= most_bytes / 2;
  }
  void put(char* bytes, std::size_t capacity) noexcept;

  std::mutex mutex_;
  std::vector<Spare> spares_;  ///< Oldest first.
  std::size_t spare_bytes_ = 0;
};

}  // namespace spillway::assembly
