#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <spillway/lsn.hpp>
#include <spillway/options.hpp>

namespace spillway {

/// A row of `pg_replication_slots`.
struct SlotInfo {
  std::string name{};
  std::string plugin{};  ///< Empty for a physical slot.
  std::string database{};
  Lsn restart_lsn{};          ///< The server keeps WAL from here on.
  Lsn confirmed_flush_lsn{};  ///< The last position acknowledged.
  std::uint64_t retained_wal_bytes = 0;
  std::optional<std::int32_t> active_pid{};  ///< The server process that holds the slot.
  std::optional<std::string> invalidated{};  ///< Why the slot can no longer be used.
  bool temporary = false;
  bool two_phase = false;
  bool failover = false;
  bool synced = false;  ///< Copied to a standby from its primary.
};

// Each call makes one connection as `options` describes, acts on `options.slot`, and throws `Error` without retrying.

/// Returns the position from which the slot has changes. Waits for transactions that are writing to end.
/// Throws `slot_exists` if it does, and `publication_missing` unless all of `options.publications` exist already.
Lsn create_slot(const Options& options);

/// None if there is no such slot.
[[nodiscard]] std::optional<SlotInfo> inspect_slot(const Options& options);

/// Frees the WAL that the slot keeps. False if there was no such slot. Throws `slot_in_use`.
bool drop_slot(const Options& options);

}  // namespace spillway
