#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <spdlog/fwd.h>
#include <spillway/slot.hpp>

#include "source/side_connection.hpp"

namespace spillway::source {

/// The name as the server has it: trimmed and in lower case. Throws `invalid_option` if no slot can have it.
[[nodiscard]] std::string slot_name(std::string_view written);

[[nodiscard]] std::optional<SlotInfo> find_slot(SideConnection& side, const std::string& name);

enum class SlotKind : std::uint8_t {
  permanent,
  failover,
  temporary,
  snapshot,  ///< Temporary, and exports its snapshot until the connection's next command.
};

/// Where the server's WAL ended when `find_slot` looked.
[[nodiscard]] inline Lsn wal_end_of(const SlotInfo& slot) noexcept {
  return Lsn(slot.restart_lsn.value() + slot.retained_wal_bytes);
}

[[nodiscard]] SlotKind slot_kind(const Options& options) noexcept;

struct NewSlot {
  Lsn consistent_point;
  std::string snapshot;
};

/// The server waits for every transaction that is writing, and `log` is told which. Meanwhile `while_waiting` is given
/// positions that the slot's will all but surely come after. Throws `slot_exists` as a passing `Setback`.
NewSlot make_slot(Connection& replication, SideConnection& side, const std::string& name, SlotKind kind,
                  spdlog::logger& log, const std::function<void(Lsn)>& while_waiting = {});

}  // namespace spillway::source
