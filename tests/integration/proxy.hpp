#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <string>
#include <thread>

#include "model/descriptor.hpp"

namespace spillway::test {

/// Relays a loopback port of its own to a server's, and fails as networks do.
class Proxy {
 public:
  enum class Arrivals : std::uint8_t { relayed, ignored, hung_up };

  explicit Proxy(std::uint16_t server_port, Arrivals arrivals = Arrivals::relayed);

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  /// To append to a connection string.
  [[nodiscard]] std::string detour() const { return " port=" + std::to_string(port_); }

  /// What becomes of new connections.
  void treat(Arrivals arrivals) noexcept { arrivals_ = arrivals; }
  void relay_to(std::uint16_t server_port) noexcept { server_port_ = server_port; }
  /// Nothing more passes on the connections made so far, not even their closing.
  void silence() noexcept { silenced_ = accepted_.load(); }
  /// Closes the connections made so far.
  void cut() noexcept { cut_ = accepted_.load(); }
  [[nodiscard]] int accepted() const noexcept { return accepted_; }

 private:
  struct Link {
    int number;
    model::Descriptor client;
    model::Descriptor server;
  };

  void serve(const std::stop_token& stop);
  void accept();

  model::Descriptor listener_;
  std::uint16_t port_ = 0;
  std::atomic<std::uint16_t> server_port_;
  std::atomic<Arrivals> arrivals_;
  std::atomic<int> accepted_ = 0;
  std::atomic<int> silenced_ = 0;
  std::atomic<int> cut_ = 0;
  std::list<Link> links_;
  std::jthread thread_;
};

}  // namespace spillway::test
