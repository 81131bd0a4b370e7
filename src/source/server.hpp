#pragma once

// Questions about the server as a whole.

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/transaction.hpp>

#include "model/server.hpp"
#include "model/visibility.hpp"
#include "source/side_connection.hpp"

namespace spillway::source {

/// SQL for the position up to which a walsender can decode.
inline constexpr std::string_view wal_end_sql =
    "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END";

/// Refuses a server whose settings or version cannot give what the options ask for, and says how to fix it.
void check_settings(SideConnection& side, const Options& options);

/// The publications' exact names. One that does not exist as written is taken as SQL would take it unquoted. Throws
/// `publication_missing`.
[[nodiscard]] std::vector<std::string> find_publications(SideConnection& side, const std::vector<std::string>& names);

[[nodiscard]] Server identify(Connection& replication, const std::string& slot);

/// Needs `use_replication_protocol`. A standby's timeline changes without ending the stream.
[[nodiscard]] std::uint32_t current_timeline(SideConnection& side);

[[nodiscard]] Lsn wal_end(SideConnection& side);
[[nodiscard]] Visibility visibility(SideConnection& side);

[[nodiscard]] std::vector<RelationId> dropped_among(SideConnection& side, const std::set<RelationId>& tables);

/// Those of the subtransactions that read `aborted`; none if the server no longer knows of one.
[[nodiscard]] std::optional<std::vector<Xid>> aborted_among(SideConnection& side, std::span<const Xid> subxids);

}  // namespace spillway::source
