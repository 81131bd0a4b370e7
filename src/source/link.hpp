#pragma once

#include <cstdint>

namespace spillway::source {

/// What lies between us and the server.
enum class Link : std::uint8_t {
  unix_socket,
  near,     ///< TCP within a machine or a site.
  distant,  ///< TCP with a round trip of some milliseconds, where the network is the limit.
};

[[nodiscard]] Link link_of(int socket) noexcept;

}  // namespace spillway::source
