#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

namespace spillway {

/// Why Spillway stopped. docs/errors.md gives the remedy for each.
enum class ErrorCode : std::uint8_t {
  // The program's own calls.
  invalid_option,
  invalid_argument,
  invalid_use,
  conversion_failed,
  // The server and its set-up.
  connection_failed,
  authentication_failed,
  permission_denied,
  wal_level_too_low,
  unsupported_server,
  publication_missing,
  server_error,
  protocol_violation,
  // The slot.
  slot_missing,
  slot_exists,
  slot_in_use,
  slot_invalidated,
  slot_unsuitable,
  slot_two_phase,
  slot_ahead,
  // The checkpoint.
  wrong_cluster,
  wrong_database,
  wrong_slot,
  timeline_diverged,
  checkpoint_beyond_wal,
  checkpoint_damaged,
  checkpoint_io_failed,
  // The window.
  spill_dir_unusable,
  spill_io_failed,
  spill_exhausted,
  // Snapshots.
  snapshot_failed,
  // Sinks.
  sink_failed,
  target_drifted,
  schema_conflict,
  record_too_large,
  // The operating system.
  system_failed,
};

/// The code as it is spelt above.
[[nodiscard]] std::string_view to_string(ErrorCode code) noexcept;

/// Every failure of the library. `what()` is the code's name, the cause and the remedy. It never holds a row value or a
/// password, so it is safe to log.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, std::string_view message, std::string_view sqlstate = {});

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// `what()` without the code's name and the SQLSTATE.
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  /// The server's five-character error code; empty if the server sent none.
  [[nodiscard]] const std::string& sqlstate() const noexcept { return sqlstate_; }

 private:
  ErrorCode code_;
  std::string message_;
  std::string sqlstate_;
};

/// Thrown by a sink that cannot go on just now. The stream calls `discard`, waits, calls `resume` and delivers again
/// everything after the last flush.
class RetryLater : public std::exception {
 public:
  /// `reason` is logged, so keep row values out of it.
  explicit RetryLater(std::chrono::milliseconds delay = std::chrono::seconds(1), std::string reason = "no reason given")
      : delay_(delay), reason_(std::move(reason)) {}

  [[nodiscard]] std::chrono::milliseconds delay() const noexcept { return delay_; }
  [[nodiscard]] const char* what() const noexcept override { return reason_.c_str(); }

 private:
  std::chrono::milliseconds delay_;
  std::string reason_;
};

}  // namespace spillway
