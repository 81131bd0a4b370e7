#pragma once

#include <poll.h>

#include <span>

#include "model/clock.hpp"

namespace spillway::source {

/// Every wait for a server goes through here, so that a stream can go on sending its status, and can be stopped.
class Waiter {
 public:
  virtual ~Waiter() = default;

  /// Returns when a socket is ready, at the deadline, or earlier. An override may throw.
  virtual void wait(std::span<pollfd> sockets, Instant deadline);

  /// False if the deadline came first.
  bool await(int socket, short events, Instant deadline);
};

}  // namespace spillway::source
