#include <spillway/error.hpp>

#include <fmt/format.h>

namespace spillway {

std::string_view to_string(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::invalid_option: return "invalid_option";
    case ErrorCode::invalid_argument: return "invalid_argument";
    case ErrorCode::invalid_use: return "invalid_use";
    case ErrorCode::conversion_failed: return "conversion_failed";
    case ErrorCode::connection_failed: return "connection_failed";
    case ErrorCode::authentication_failed: return "authentication_failed";
    case ErrorCode::permission_denied: return "permission_denied";
    case ErrorCode::wal_level_too_low: return "wal_level_too_low";
    case ErrorCode::unsupported_server: return "unsupported_server";
    case ErrorCode::publication_missing: return "publication_missing";
    case ErrorCode::server_error: return "server_error";
    case ErrorCode::protocol_violation: return "protocol_violation";
    case ErrorCode::slot_missing: return "slot_missing";
    case ErrorCode::slot_exists: return "slot_exists";
    case ErrorCode::slot_in_use: return "slot_in_use";
    case ErrorCode::slot_invalidated: return "slot_invalidated";
    case ErrorCode::slot_unsuitable: return "slot_unsuitable";
    case ErrorCode::slot_two_phase: return "slot_two_phase";
    case ErrorCode::slot_ahead: return "slot_ahead";
    case ErrorCode::wrong_cluster: return "wrong_cluster";
    case ErrorCode::wrong_database: return "wrong_database";
    case ErrorCode::wrong_slot: return "wrong_slot";
    case ErrorCode::timeline_diverged: return "timeline_diverged";
    case ErrorCode::checkpoint_beyond_wal: return "checkpoint_beyond_wal";
    case ErrorCode::checkpoint_damaged: return "checkpoint_damaged";
    case ErrorCode::checkpoint_io_failed: return "checkpoint_io_failed";
    case ErrorCode::spill_dir_unusable: return "spill_dir_unusable";
    case ErrorCode::spill_io_failed: return "spill_io_failed";
    case ErrorCode::spill_exhausted: return "spill_exhausted";
    case ErrorCode::snapshot_failed: return "snapshot_failed";
    case ErrorCode::sink_failed: return "sink_failed";
    case ErrorCode::target_drifted: return "target_drifted";
    case ErrorCode::schema_conflict: return "schema_conflict";
    case ErrorCode::record_too_large: return "record_too_large";
    case ErrorCode::system_failed: return "system_failed";
  }
  return "unknown";
}

Error::Error(ErrorCode code, std::string_view message, std::string_view sqlstate)
    : std::runtime_error(sqlstate.empty() ? fmt::format("{}: {}", to_string(code), message)
                                          : fmt::format("{}: {} (SQLSTATE {})", to_string(code), message, sqlstate)),
      code_(code),
      message_(message),
      sqlstate_(sqlstate) {}

}  // namespace spillway
