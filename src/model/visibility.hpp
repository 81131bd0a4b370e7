#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <spillway/transaction.hpp>

#include "model/text.hpp"

namespace spillway {

/// Which transactions a query saw as over. A commit can be decoded before queries see it, most of all while it waits
/// for a synchronous standby.
struct Visibility {
  Lsn wal_end{};
  Xid next = Xid::none;        ///< Neither it nor any later one was over.
  std::vector<Xid> running{};  ///< A standby lists none, so there only `wal_end` tells.

  [[nodiscard]] bool sees(Xid xid) const noexcept {
    const bool is_older = static_cast<std::int32_t>(model::raw(xid) - model::raw(next)) < 0;  // ids wrap around
    return is_older && std::find(running.begin(), running.end(), xid) == running.end();
  }
};

}  // namespace spillway
