#pragma once

#include <cstdint>
#include <map>

#include <spillway/checkpoint.hpp>

namespace spillway {

/// What a server says about its WAL.
struct Server {
  SourceIdentity identity{};
  Lsn wal_end{};
  bool is_standby = false;
  std::map<std::uint32_t, Lsn> forks{};  ///< For each earlier timeline, where the server's history left it.
};

}  // namespace spillway
