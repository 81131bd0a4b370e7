#include "progress/resume.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "model/setback.hpp"

namespace spillway::progress {
namespace {

constexpr std::string_view start_afresh = "drop the slot, delete the checkpoint and start again from a snapshot";

void check_same_source(const SourceIdentity& stored, const SourceIdentity& server) {
  if (stored.system_id != server.system_id) {
    throw Error(ErrorCode::wrong_cluster,
                fmt::format("the checkpoint is from cluster {}, and this server is cluster {}. Connect to the right "
                            "server, or {}",
                            stored.system_id, server.system_id, start_afresh));
  }
  if (stored.database != server.database) {
    throw Error(
        ErrorCode::wrong_database,
        fmt::format("the checkpoint is from database \"{}\", and this is \"{}\". Connect to the right one, or {}",
                    stored.database, server.database, start_afresh));
  }
  if (stored.slot != server.slot) {
    throw Error(ErrorCode::wrong_slot,
                fmt::format("the checkpoint is from slot \"{}\", not \"{}\". Give each slot a checkpoint of its own",
                            stored.slot, server.slot));
  }
}

[[noreturn]] void refuse_unless_standby(const Server& server, Outlook outlook, ErrorCode code,
                                        const std::string& message) {
  if (server.is_standby) throw Setback(outlook, code, message);
  throw Error(code, message);
}

}  // namespace

Checkpoint follow(const Checkpoint& checkpoint, const Server& server) {
  check_same_source(checkpoint.source(), server.identity);
  Lsn position = checkpoint.position();
  if (const std::uint32_t timeline = checkpoint.source().timeline; timeline != server.identity.timeline) {
    const auto fork = server.forks.find(timeline);
    if (fork == server.forks.end()) {
      refuse_unless_standby(
          server, Outlook::doubtful, ErrorCode::timeline_diverged,
          fmt::format("the checkpoint is on timeline {}, which is not in the history of this server's "
                      "timeline {}. Connect to the current primary, or {}",
                      timeline, server.identity.timeline, start_afresh));
    }
    if (checkpoint.data_position() > fork->second) {
      throw Error(
          ErrorCode::timeline_diverged,
          fmt::format("the sink has changes up to {}, but this server left timeline {} at {} and never got them. "
                      "To make the two agree, {}",
                      checkpoint.data_position().to_string(), timeline, fork->second.to_string(), start_afresh));
    }
    position = std::min(position, fork->second);
  }
  if (position > server.wal_end) {
    refuse_unless_standby(
        server, Outlook::passing, ErrorCode::checkpoint_beyond_wal,
        fmt::format("the checkpoint is at {}, beyond the end of this server's WAL at {}. A standby will "
                    "catch up; if the server was restored from a backup, {}",
                    position.to_string(), server.wal_end.to_string(), start_afresh));
  }
  return {server.identity, position, checkpoint.data_position(), checkpoint.tables()};
}

void check_usable(const SlotInfo& slot, const Server& server) {
  if (slot.plugin != "pgoutput") {
    throw Error(ErrorCode::slot_unsuitable,
                fmt::format("slot \"{}\" is {}. Use a logical slot with the pgoutput plugin", slot.name,
                            slot.plugin.empty() ? "physical" : "for the plugin " + slot.plugin));
  }
  if (slot.database != server.identity.database) {
    throw Error(
        ErrorCode::wrong_database,
        fmt::format("slot \"{}\" belongs to database \"{}\", and this is \"{}\". Connect to that database, or use "
                    "another slot",
                    slot.name, slot.database, server.identity.database));
  }
  if (slot.invalidated) {
    throw Error(ErrorCode::slot_invalidated,
                fmt::format("the server has invalidated slot \"{}\" ({}), so changes are lost. To recover, {}",
                            slot.name, *slot.invalidated, start_afresh));
  }
  if (slot.two_phase) {
    throw Error(
        ErrorCode::slot_two_phase,
        fmt::format("slot \"{}\" has two_phase on, so it sends transactions before they commit. Use a slot that "
                    "was created without it",
                    slot.name));
  }
  if (slot.synced && server.is_standby) {
    throw Setback(Outlook::passing, ErrorCode::slot_unsuitable,
                  fmt::format("slot \"{}\" is a standby's copy, which can be used once it is promoted", slot.name));
  }
}

void refuse_missing_slot(const Server& server, bool has_checkpoint) {
  throw Error(
      ErrorCode::slot_missing,
      has_checkpoint
          ? fmt::format("slot \"{}\" is gone, and with it the changes since the checkpoint. Connect to the server "
                        "that has it, or delete the checkpoint and start again from a snapshot",
                        server.identity.slot)
          : fmt::format("slot \"{0}\" does not exist. Set create_slot, or run "
                        "SELECT pg_create_logical_replication_slot('{0}', 'pgoutput')",
                        server.identity.slot));
}

Checkpoint starting_point(const std::optional<Checkpoint>& checkpoint, const SlotInfo& slot, const Server& server,
                          Gap gap) {
  if (!checkpoint) return {server.identity, slot.confirmed_flush_lsn, Lsn()};
  Checkpoint start = follow(*checkpoint, server);
  if (slot.confirmed_flush_lsn <= start.position()) return start;
  if (gap == Gap::accept) return {server.identity, slot.confirmed_flush_lsn, start.data_position(), start.tables()};
  throw Error(
      ErrorCode::slot_ahead,
      fmt::format("slot \"{}\" is at {}, ahead of the checkpoint at {}: something else has consumed, advanced or "
                  "recreated it, or the checkpoint is an old one. The changes between are lost; {}",
                  slot.name, slot.confirmed_flush_lsn.to_string(), start.position().to_string(), start_afresh));
}

}  // namespace spillway::progress
