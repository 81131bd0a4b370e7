#pragma once

#include <optional>
#include <string>

#include "source/connector.hpp"

namespace spillway::source {

/// For the queries that a busy replication connection cannot take. It is opened when needed and never kept for long,
/// since an ordinary connection holds up a smart shutdown.
class SideConnection {
 public:
  explicit SideConnection(Connector& connector) noexcept : connector_(connector) {}

  /// For queries that change nothing: one that fails on an old connection is repeated on a new one.
  Result query(const std::string& sql);

  [[nodiscard]] int major_version() { return open().major_version(); }

  void cancel(const Connection& busy) const { connector_.cancel(busy); }

  /// Also allows replication commands from now on.
  void use_replication_protocol() noexcept;

  /// Call at `expiry()` or soon after.
  void close_if_expired(Instant now) noexcept;
  [[nodiscard]] Instant expiry() const noexcept { return connection_ ? expiry_ : never; }

 private:
  Connection& open();
  Result query_once(const std::string& sql);

  Connector& connector_;
  Role role_ = Role::sql;
  std::optional<Connection> connection_;
  Instant expiry_;
};

}  // namespace spillway::source
