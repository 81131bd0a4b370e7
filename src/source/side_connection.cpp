#include "source/side_connection.hpp"

#include "model/setback.hpp"

namespace spillway::source {

Result SideConnection::query(const std::string& sql) {
  const bool was_open = connection_.has_value();
  try {
    return query_once(sql);
  } catch (const Setback&) {
    if (!was_open) throw;
    return query_once(sql);
  }
}

Result SideConnection::query_once(const std::string& sql) {
  try {
    return open().query(sql);
  } catch (...) {
    connection_.reset();  // it may be in the middle of the query
    throw;
  }
}

Connection& SideConnection::open() {
  constexpr std::chrono::seconds lifetime(8);
  if (!connection_) {
    Connection connection = connector_.connect(role_);
    if (!set_up_.empty()) connection.query(set_up_);
    connection_.emplace(std::move(connection));
    expiry_ = Clock::now() + lifetime;
  }
  return *connection_;
}

void SideConnection::use_replication_protocol() noexcept {
  role_ = Role::replication;
  connection_.reset();
}

void SideConnection::close_if_expired(Instant now) noexcept {
  if (now >= expiry()) connection_.reset();
}

}  // namespace spillway::source
