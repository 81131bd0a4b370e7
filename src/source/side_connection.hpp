#pragma once

#include <optional>
#include <string>
#include <utility>

#include "source/connector.hpp"

namespace spillway::source {

/// For the queries that a busy replication connection cannot take. It is opened when needed and never kept for long,
/// since an ordinary connection holds up a smart shutdown.
class SideConnection {
 public:
  /// `set_up` is SQL to run each time that it is opened.
  explicit SideConnection(Connector& connector, std::string set_up = {}) noexcept
      : connector_(connector), set_up_(std::move(set_up)) {}

  /// For queries that change nothing: one that fails on an old connection is repeated on a new one.
  Result query(const std::string& sql);

  [[nodiscard]] int major_version() { return open().major_version(); }

  [[nodiscard]] const Connector& connector() const noexcept { return connector_; }

  /// Also allows replication commands from now on.
  void use_replication_protocol() noexcept;

  /// Call at `expiry()` or soon after.
  void close_if_expired(Instant now) noexcept;
  [[nodiscard]] Instant expiry() const noexcept { return connection_ ? expiry_ : never; }

 private:
  Connection& open();
  Result query_once(const std::string& sql);

  Connector& connector_;
  std::string set_up_;
  Role role_ = Role::sql;
  std::optional<Connection> connection_;
  Instant expiry_;
};

}  // namespace spillway::source
