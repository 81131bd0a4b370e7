#include "integration/proxy.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <system_error>
#include <vector>

namespace spillway::test {
namespace {

using model::Descriptor;

sockaddr_in loopback(std::uint16_t port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

/// Accepted sockets inherit the option.
Descriptor make_socket() {
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return made;
}

/// Passes on as much as the other side takes. False once either has closed.
bool relay(const Descriptor& from, const Descriptor& to) {
  std::array<char, 65536> bytes;
  const ssize_t waiting = recv(from.get(), bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
  if (waiting <= 0) return waiting < 0 && errno == EAGAIN;
  const ssize_t sent = send(to.get(), bytes.data(), static_cast<std::size_t>(waiting), MSG_NOSIGNAL | MSG_DONTWAIT);
  return sent < 0 ? errno == EAGAIN : recv(from.get(), bytes.data(), static_cast<std::size_t>(sent), 0) == sent;
}

}  // namespace

Proxy::Proxy(std::uint16_t server_port, Arrivals arrivals)
    : listener_(make_socket()), server_port_(server_port), arrivals_(arrivals) {
  sockaddr_in address = loopback(0);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "the proxy cannot listen");
  }
  port_ = ntohs(address.sin_port);
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void Proxy::serve(const std::stop_token& stop) {
  const auto is_live = [this](const Link& link) { return link.server && link.number > silenced_; };
  while (!stop.stop_requested()) {
    std::vector<pollfd> watched{{listener_.get(), POLLIN, 0}};
    for (const Link& link : links_) {
      if (is_live(link)) {
        watched.insert(watched.end(), {{link.client.get(), POLLIN, 0}, {link.server.get(), POLLIN, 0}});
      }
    }
    poll(watched.data(), watched.size(), 10);
    if (watched.front().revents != 0) accept();
    links_.remove_if([&](const Link& link) {
      return link.number <= cut_ ||
             (is_live(link) && !(relay(link.client, link.server) && relay(link.server, link.client)));
    });
  }
}

void Proxy::accept() {
  const Arrivals treatment = arrivals_;
  Link link{++accepted_, Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)),
            treatment == Arrivals::relayed ? make_socket() : Descriptor(-1)};
  if (treatment == Arrivals::hung_up) return;
  if (link.server) {
    const sockaddr_in address = loopback(server_port_);
    if (connect(link.server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return;
  }
  links_.push_back(std::move(link));
}

}  // namespace spillway::test
