#pragma once

#include <concepts>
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
  /// For the library.
  explicit Ack(std::shared_ptr<progress::Completion> completion) noexcept;
  Ack(Ack&&) noexcept = default;
  Ack& operator=(Ack&& other) noexcept;
  ~Ack() { fail(); }

  /// Another handle for the same transaction, which is finished when all of its handles are done. Throws `invalid_use`
  /// on an empty one.
  [[nodiscard]] Ack split() const;

  /// This part of the work is durable, or will be once the sink's next `flush` returns.
  void done() noexcept;

  /// The stream acts as if `write` had thrown `reason`, or `sink_failed` if there is none.
  void fail(std::exception_ptr reason = nullptr) noexcept;
  /// The same with a copy of `reason`. In a `catch` block pass `std::current_exception()`, which keeps the real type.
  template <std::derived_from<std::exception> Exception>
  void fail(Exception reason) noexcept {
    static_assert(!std::same_as<Exception, std::exception>,
                  "a copy would lose the exception's type and message: pass std::current_exception()");
    fail(std::make_exception_ptr(std::move(reason)));
  }

  /// False if it is empty.
  explicit operator bool() const noexcept { return completion_ != nullptr; }

 private:
  std::shared_ptr<progress::Completion> completion_;
};

}  // namespace spillway
