#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "assembly/block_pool.hpp"

namespace spillway::assembly {

/// How much of something is in use. One thread adds to it; any may release or read.
class Gauge {
 public:
  [[nodiscard]] std::uint64_t used() const noexcept { return used_.load(); }
  [[nodiscard]] std::uint64_t peak() const noexcept { return peak_.load(std::memory_order_relaxed); }

 private:
  friend class Charge;

  std::atomic<std::uint64_t> used_{0};
  std::atomic<std::uint64_t> peak_{0};
};

/// An amount held against a gauge until this object is gone.
class Charge {
 public:
  explicit Charge(Gauge& gauge, std::uint64_t amount = 0) noexcept : gauge_(&gauge) { add(amount); }
  Charge(Charge&& other) noexcept : gauge_(other.gauge_), amount_(std::exchange(other.amount_, 0)) {}
  Charge& operator=(Charge&& other) noexcept {
    release(amount_);
    gauge_ = other.gauge_;
    amount_ = std::exchange(other.amount_, 0);
    return *this;
  }
  ~Charge() { release(amount_); }

  [[nodiscard]] std::uint64_t amount() const noexcept { return amount_; }

  void add(std::uint64_t amount) noexcept {
    if (amount == 0) return;
    amount_ += amount;
    const std::uint64_t used = gauge_->used_ += amount;
    if (used > gauge_->peak()) gauge_->peak_.store(used, std::memory_order_relaxed);
  }

  void release(std::uint64_t amount) noexcept {
    if (amount == 0) return;
    amount_ -= amount;
    gauge_->used_ -= amount;
  }

 private:
  Gauge* gauge_;
  std::uint64_t amount_ = 0;
};

/// All that the window limits, and where its memory comes from. It outlives every connection, as do the batches that a
/// sink is still working on.
struct Gauges {
  BlockPool blocks;
  Gauge memory;
  Gauge disk;
  Gauge files;
  Gauge batches;  ///< Committed, and not yet finished by the sink.
};

}  // namespace spillway::assembly
