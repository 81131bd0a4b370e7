#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

namespace spillway::progress {

/// Where `Ack`s report to, from any thread. After a discard there is a new one, so late answers go unheard.
class AckInbox {
 public:
  /// `wake` must stay callable for as long as any `Ack` lives.
  explicit AckInbox(std::function<void()> wake) noexcept : wake_(std::move(wake)) {}

  void notify() const noexcept { wake_(); }
  /// The first failure is kept.
  void fail(std::exception_ptr reason) noexcept;
  void rethrow_failure() const;

 private:
  std::function<void()> wake_;
  std::once_flag first_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};
};

/// What the `Ack`s of one deferred transaction share.
class Completion {
 public:
  explicit Completion(std::shared_ptr<AckInbox> inbox) noexcept : inbox_(std::move(inbox)) {}

  [[nodiscard]] bool is_done() const noexcept { return pending_.load() == 0; }

  void expect() noexcept { ++pending_; }
  void done() noexcept {
    if (--pending_ == 0) inbox_->notify();
  }
  /// The transaction then stays unfinished for good.
  void fail(std::exception_ptr reason) noexcept { inbox_->fail(std::move(reason)); }

 private:
  std::shared_ptr<AckInbox> inbox_;
  std::atomic<std::uint64_t> pending_{0};
};

}  // namespace spillway::progress
