#pragma once

// What fetching a backlog in bulk needs to ask of the server, before and after.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <spillway/transaction.hpp>

#include "model/backlog.hpp"
#include "source/side_connection.hpp"

namespace spillway::source {

/// Otherwise the server holds a slot until it has done decoding, though we have closed the connection.
inline constexpr std::string_view end_when_we_leave_sql = "SET client_connection_check_interval = '50ms';";

struct BacklogQuery {
  std::string held_slot{};
  std::int32_t holder = 0;  ///< Our walsender.
  std::string slot{};       ///< The one to describe: `held_slot` or a copy.
  std::uint64_t file_limit = 0;
  std::uint64_t extra_retention = 0;    ///< How much more WAL the held slot must be able to retain.
  std::span<const Xid> must_be_over{};  ///< Transactions that the fetch is meant to finish.
};

/// Throws if the slot is no longer ours.
[[nodiscard]] Backlog find_backlog(SideConnection& side, const BacklogQuery& query);

/// Waits a second at most for the server processes of closed connections to let go of their slots. Until then they
/// would keep a user from dropping the database, say.
void await_release(SideConnection& side, std::span<const std::int32_t> holders);

/// Lets the server free the WAL before the slot's confirmed position, which stays as it is. Acknowledging alone frees
/// only what the walsender itself has read. Does nothing if the slot is in use.
void release_wal(Connector& connector, const std::string& slot);

}  // namespace spillway::source
