#include "progress/completion.hpp"

#include <spillway/ack.hpp>
#include <spillway/error.hpp>

namespace spillway {

namespace progress {

void AckInbox::fail(std::exception_ptr reason) noexcept {
  std::call_once(first_, [&] {
    failure_ = std::move(reason);
    failed_ = true;
  });
  notify();
}

void AckInbox::rethrow_failure() const {
  if (!failed_) return;
  if (failure_) std::rethrow_exception(failure_);
  throw Error(ErrorCode::sink_failed,
              "the Ack of a deferred transaction failed, or was dropped without done(). The transaction will be "
              "delivered again in the next run");
}

}  // namespace progress

Ack::Ack(std::shared_ptr<progress::Completion> completion) noexcept : completion_(std::move(completion)) {
  completion_->expect();
}

Ack& Ack::operator=(Ack&& other) noexcept {
  if (this != &other) {
    fail();
    completion_ = std::move(other.completion_);
  }
  return *this;
}

Ack Ack::split() const {
  if (!completion_) throw Error(ErrorCode::invalid_use, "split() an Ack before it is answered or moved from");
  return Ack(completion_);
}

void Ack::done() noexcept {
  if (completion_) std::exchange(completion_, nullptr)->done();
}

void Ack::fail(std::exception_ptr reason) noexcept {
  if (completion_) std::exchange(completion_, nullptr)->fail(std::move(reason));
}

}  // namespace spillway
