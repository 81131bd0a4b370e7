#pragma once

#include <exception>
#include <memory>
#include <utility>

namespace spillway {

namespace progress {
class Completion;
}

/// A promise to finish a transaction after `write` has returned; see `Transaction::defer`. It may be moved to any
/// thread and may outlive the stream. Dropping it unanswered counts as `fail()`.
class Ack {
 public:
  /// An empty handle, like one that was answered or moved from. `done` and `fail` do nothing on it.
  Ack() noexcept = default;
  explicit Ack(std::shared_ptr<progress::Completion> completion) noexcept;
  Ack(Ack&&) noexcept = default;
  Ack& operator=(Ack&& other) noexcept;
  ~Ack() { fail(); }

  /// Another handle for the same transaction, which is finished when all of its handles are done.
  [[nodiscard]] Ack split() const;

  /// This part of the work is durable, or will be once the sink's next `flush` returns.
  void done() noexcept;

  /// The stream acts as if `write` had thrown `reason`, or `sink_failed` if there is none.
  void fail(std::exception_ptr reason = nullptr) noexcept;
  template <typename Exception>
  void fail(Exception reason) noexcept {
    fail(std::make_exception_ptr(std::move(reason)));
  }

  explicit operator bool() const noexcept { return completion_ != nullptr; }

 private:
  std::shared_ptr<progress::Completion> completion_;
};

}  // namespace spillway
