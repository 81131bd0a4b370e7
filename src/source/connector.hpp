#pragma once

#include <functional>
#include <optional>
#include <string>

#include <spillway/options.hpp>

#include "source/connection.hpp"
#include "source/conninfo.hpp"

namespace spillway::source {

enum class Role : bool { sql, replication };

/// Makes connections with output settings, encoding and timeouts pinned. The first may go to any host in
/// `Options::conninfo`; all later ones are known to reach that same running server.
class Connector {
 public:
  /// Both arguments must outlive the connector, and the waiter its connections.
  Connector(const Options& options, Waiter& waiter);

  [[nodiscard]] Connection connect(Role role = Role::sql);

  /// Calls `wait`, which waits for the command that `busy` runs. If we are told to stop meanwhile, asks the server to
  /// give that up, which closing a connection does not always do.
  void cancel_if_stopped(const Connection& busy, const std::function<void()>& wait) const;

 private:
  /// Tries only briefly, and without the waiter.
  void cancel(const Connection& busy) const;
  [[nodiscard]] ConnectionHandle dial(Parameters parameters);
  /// False if the host takes too long.
  bool complete(PGconn* connection);
  void stay_with(Connection& connection, const std::string& started_at);

  const Options& options_;
  Waiter& waiter_;
  Parameters parameters_;
  std::optional<std::string> server_started_at_;
};

}  // namespace spillway::source
