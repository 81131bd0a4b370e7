#include "source/waiter.hpp"

#include <algorithm>
#include <cerrno>

#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway::source {

void Waiter::wait(std::span<pollfd> sockets, Instant deadline) {
  const timespec timeout = to_timespec(std::max(deadline - Clock::now(), Clock::duration::zero()));
  if (::ppoll(sockets.data(), sockets.size(), &timeout, nullptr) < 0 && errno != EINTR) {
    throw Error(ErrorCode::system_failed, "cannot wait for a socket: " + model::last_system_error());
  }
}

bool Waiter::await(int socket, short events, Instant deadline) {
  pollfd watched{socket, events, 0};
  do {
    wait({&watched, 1}, deadline);
  } while (watched.revents == 0 && Clock::now() < deadline);
  return watched.revents != 0;
}

}  // namespace spillway::source
