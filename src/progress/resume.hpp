#pragma once

// Whether a checkpoint, a server and a slot belong together. Each refusal is an `Error` with a code of its own, or a
// `Setback` where a standby may only need time.

#include <optional>

#include <spillway/checkpoint.hpp>
#include <spillway/slot.hpp>

#include "model/server.hpp"

namespace spillway::progress {

/// Where a stream is to carry on.
struct ResumePoint {
  std::optional<Checkpoint> checkpoint{};
  /// False if it is only the stream's own memory of its last flush, for a sink that keeps no checkpoint.
  bool is_stored = false;
};

/// The checkpoint as it applies to this server: moved to its timeline, and back to the fork if need be.
[[nodiscard]] Checkpoint follow(const Checkpoint& checkpoint, const Server& server);

/// Refuses a slot that cannot be streamed from.
void check_usable(const SlotInfo& slot, const Server& server);

/// Refuses to go on without a slot that is missing.
[[noreturn]] void refuse_missing_slot(const Server& server, bool has_checkpoint);

enum class Gap : bool { refuse, accept };

/// The checkpoint to start from, once the slot is held.
[[nodiscard]] Checkpoint starting_point(const std::optional<Checkpoint>& checkpoint, const SlotInfo& slot,
                                        const Server& server, Gap gap);

/// What to tell the server.
struct Status {
  Lsn write{};
  Lsn flush{};
};

/// The answer to a keepalive that asks for one. A server that is shutting down waits until the flush position, or the
/// write position if that is zero, equals its own; a zero flush position acknowledges nothing.
[[nodiscard]] constexpr Status reply_to_keepalive(Lsn wal_end, Lsn durable) noexcept {
  return {.write = wal_end, .flush = durable == wal_end ? durable : Lsn()};
}

}  // namespace spillway::progress
