#pragma once

#include <atomic>

#include "model/clock.hpp"
#include "model/descriptor.hpp"

namespace spillway::delivery {

/// Wakes a thread that polls its descriptor. That thread clears the bell first, and then looks for work.
class Bell {
 public:
  Bell();

  /// Safe in a signal handler. Costs no system call if the bell is ringing already.
  void ring() noexcept;

  // For the thread that it wakes.
  void ring_at(Instant time) noexcept;
  void clear() noexcept;

  [[nodiscard]] int fd() const noexcept { return either_.get(); }

 private:
  model::Descriptor event_;
  model::Descriptor timer_;
  model::Descriptor either_;
  bool timer_is_set_ = false;
  std::atomic<bool> ringing_{false};
};

}  // namespace spillway::delivery
