#pragma once

#include <cstdint>

#include <spillway/lsn.hpp>

namespace spillway {

/// What the server says of a slot that is behind.
struct Backlog {
  Lsn restart{};    ///< Where any new decoding must begin to read.
  Lsn confirmed{};  ///< Where it would begin to send.
  Lsn wal_end{};
  std::uint64_t file_limit = 0;  ///< What the temporary file of a fetch can be held to; 0 if no fetch is possible.
};

/// A part of a backlog, to be fetched in one piece. It ends at whichever limit comes first.
struct Stretch {
  Lsn from{};
  Lsn to{};
  std::uint64_t messages = 0;
  std::uint64_t file_limit = 0;
  bool is_piece = false;  ///< It is shorter than the limits require, so that the sink can start on it sooner.
};

/// The messages that the server has sent without running out of WAL.
struct Flow {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

  void add(std::uint64_t message_size) noexcept {
    ++messages;
    bytes += message_size;
  }
  [[nodiscard]] std::uint64_t mean_size() const noexcept { return messages == 0 ? 0 : bytes / messages; }
};

}  // namespace spillway
