#include "delivery/bell.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway::delivery {

Bell::Bell()
    : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)),
      either_(::epoll_create1(EPOLL_CLOEXEC)) {
  epoll_event readable{.events = EPOLLIN, .data = {}};
  if (!event_ || !timer_ || !either_ || ::epoll_ctl(fd(), EPOLL_CTL_ADD, event_.get(), &readable) != 0 ||
      ::epoll_ctl(fd(), EPOLL_CTL_ADD, timer_.get(), &readable) != 0) {
    throw Error(ErrorCode::system_failed, "cannot make the stream's descriptors: " + model::last_system_error());
  }
}

void Bell::ring() noexcept {
  if (!ringing_.exchange(true)) ::eventfd_write(event_.get(), 1);
}

void Bell::ring_at(Instant time) noexcept {
  const itimerspec once{.it_interval = {}, .it_value = to_timespec(time.time_since_epoch())};
  timer_is_set_ = ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &once, nullptr) == 0;
}

void Bell::clear() noexcept {
  eventfd_t count = 0;
  ::eventfd_read(event_.get(), &count);
  if (timer_is_set_) timer_is_set_ = ::read(timer_.get(), &count, sizeof count) < 0;
  ringing_.exchange(false);  // reads the ringer's write, so that its work is visible
}

}  // namespace spillway::delivery
