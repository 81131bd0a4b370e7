#include "delivery/channel.hpp"

#include <utility>

namespace spillway::delivery {

void Channel::send(Dispatcher::Start start) {
  {
    const std::lock_guard lock(mutex_);
    if (order_ == Order::carry_on) work_.emplace_back(std::move(start));
  }
  caller_.ring();
}

void Channel::send(assembly::Batches batches) {
  if (batches.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    if (order_ != Order::carry_on) return;
    for (auto& batch : batches) work_.emplace_back(std::move(batch));
  }
  caller_.ring();
}

void Channel::ask(Question question) {
  {
    const std::lock_guard lock(mutex_);
    answer_.reset();
    if (order_ == Order::carry_on) question_ = question;
  }
  caller_.ring();
}

std::optional<progress::ResumePoint> Channel::take_answer() {
  const std::lock_guard lock(mutex_);
  return std::exchange(answer_, std::nullopt);
}

void Channel::cut() {
  const std::lock_guard lock(mutex_);
  work_.clear();
  question_ = Question::none;
  cut_ = true;
}

std::optional<std::chrono::milliseconds> Channel::take_restart() {
  const std::lock_guard lock(mutex_);
  if (order_ != Order::restart) return std::nullopt;
  order_ = Order::carry_on;
  return restart_delay_;
}

void Channel::end(std::exception_ptr failure) {
  failure_ = std::move(failure);
  ended_ = true;
  caller_.ring();
}

std::optional<Channel::Work> Channel::receive() {
  const std::lock_guard lock(mutex_);
  if (work_.empty()) return std::nullopt;
  std::optional<Work> work(std::move(work_.front()));
  work_.pop_front();
  return work;
}

Channel::Question Channel::question() const {
  const std::lock_guard lock(mutex_);
  return work_.empty() ? question_ : Question::none;
}

void Channel::answer(Question question, progress::ResumePoint point) {
  {
    const std::lock_guard lock(mutex_);
    if (question_ != question) return;  // the reader has given up waiting
    question_ = Question::none;
    answer_ = std::move(point);
    if (question == Question::resume_point) {
      durable_ = Lsn();
      cut_ = false;
    }
  }
  reader_.ring();
}

void Channel::give(Order order, std::chrono::milliseconds delay) {
  {
    const std::lock_guard lock(mutex_);
    order_ = order;
    restart_delay_ = delay;
    work_.clear();
    question_ = Question::none;
  }
  reader_.ring();
}

void Channel::set_durable(Lsn position) noexcept {
  durable_ = position;
  reader_.ring();
}

void Channel::made_room() noexcept {
  if (wants_room_) reader_.ring();
}

}  // namespace spillway::delivery
