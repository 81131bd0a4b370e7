#include "source/link.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <chrono>

namespace spillway::source {

Link link_of(int socket) noexcept {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return Link::unix_socket;
  return std::chrono::microseconds(info.tcpi_min_rtt) < std::chrono::milliseconds(3) ? Link::near : Link::distant;
}

}  // namespace spillway::source
