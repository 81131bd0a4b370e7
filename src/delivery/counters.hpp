#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <spillway/transaction.hpp>

namespace spillway::delivery {

/// What the dispatcher counts, for any thread to read.
struct SinkCounters {
  static constexpr Timestamp nothing_unflushed = Timestamp::max();

  std::atomic<std::uint64_t> transactions{0};
  std::atomic<std::uint64_t> changes{0};
  std::atomic<std::uint64_t> spilled_transactions{0};
  std::atomic<std::uint64_t> flushes{0};
  std::atomic<Timestamp> oldest_unflushed_commit{nothing_unflushed};
};

/// For a counter that only one thread writes, which needs no locked instruction.
inline void count(std::atomic<std::uint64_t>& counter, std::uint64_t amount = 1) noexcept {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace spillway::delivery
