#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/transaction.hpp>

#include "source/connection.hpp"

namespace spillway::source {

struct ReplicationRequest {
  std::string slot{};
  Lsn start{};
  std::vector<std::string> publications{};
  bool streaming = false;
  bool messages = false;
  OriginFilter origin = OriginFilter::any;

  /// As pgoutput takes them.
  [[nodiscard]] std::vector<std::pair<std::string_view, std::string>> plugin_options() const;
  /// Statements to run first on a connection that decodes.
  [[nodiscard]] std::string_view tuning_sql() const noexcept;
};

/// What a walsender sends.
struct Packet {
  enum class Kind : std::uint8_t { none, message, keepalive };

  Kind kind = Kind::none;
  std::string_view message{};  ///< Of pgoutput.
  Timestamp sent_at{};
  /// For a message, only a place that decoding has passed: these come in no order, and some are zero.
  Lsn wal_end{};
  bool reply_requested = false;
};

enum class Reply : bool { unwanted, wanted };

/// The streaming replication protocol on one connection, which holds the slot for as long as this lives.
class Replication {
 public:
  /// Throws `slot_in_use` as a passing `Setback`.
  Replication(Connection connection, ReplicationRequest request);
  Replication(const Replication&) = delete;
  Replication& operator=(const Replication&) = delete;

  /// Never waits: `none` means that the socket is empty. The packet is valid until the next call.
  [[nodiscard]] Packet next();

  void send_status(Lsn write, Lsn flush, Reply reply);

  /// Ends the stream, and waits for the server to show that it has read every status. False if it takes too long.
  /// No other call may follow.
  bool close(Instant deadline);

  /// The server's `wal_sender_timeout`, which is never zero on this connection.
  [[nodiscard]] std::chrono::milliseconds timeout() const noexcept { return timeout_; }
  [[nodiscard]] int socket() const noexcept { return connection_.socket(); }
  [[nodiscard]] std::int32_t pid() const noexcept { return connection_.pid(); }
  [[nodiscard]] const ReplicationRequest& request() const noexcept { return request_; }

 private:
  [[noreturn]] void throw_why_it_ended();

  Connection connection_;
  ReplicationRequest request_;
  std::chrono::milliseconds timeout_;
  std::optional<std::string> skipped_publication_;  ///< The server's warning.
  std::string transcoded_;
};

}  // namespace spillway::source
