#include "source/fetch.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <spillway/error.hpp>

#include "source/backlog.hpp"
#include "source/failures.hpp"

namespace spillway::source {
namespace {

using namespace std::chrono_literals;

// Of COPY's binary format.
constexpr std::size_t header_size = 19;
constexpr std::uint16_t trailer = 0xFFFF;

/// Gives the position of the copy. Should we freeze or vanish, the timeouts free it, and with it WAL and vacuum.
Lsn prepare(Connection& connection, const std::string& slot, const std::string& copy, const Stretch& stretch,
            const ReplicationRequest& request, std::chrono::milliseconds lifetime) {
  constexpr std::string_view sql = R"({0} {4}
    SELECT set_config(name, '{5}', false) FROM pg_settings
    WHERE name IN ('tcp_user_timeout', 'idle_session_timeout', 'transaction_timeout');
    SELECT set_config(name, '{1}', false) FROM pg_settings
    WHERE name = 'temp_file_limit' AND pg_size_bytes(current_setting('temp_file_limit')) NOT BETWEEN 0 AND {1} * 1024::int8;
    SELECT lsn FROM pg_copy_logical_replication_slot({2}, {3}, true))";
  return connection
      .query(fmt::format(sql, request.tuning_sql(), stretch.file_limit / KiB, literal(slot), literal(copy),
                         end_when_we_leave_sql, lifetime.count()))
      .begin()
      .lsn();
}

std::string copy_command(const std::string& slot, const Stretch& stretch, const ReplicationRequest& request) {
  std::string options;
  for (const auto& [name, value] : request.plugin_options()) options += fmt::format(", '{}', {}", name, literal(value));
  return fmt::format("COPY (SELECT data FROM pg_logical_slot_get_binary_changes({}, '{}', {}{})) TO STDOUT BINARY",
                     literal(slot), stretch.to.to_string(),
                     std::min<std::uint64_t>(stretch.messages, std::numeric_limits<std::int32_t>::max()), options);
}

}  // namespace

Fetch::Fetch(Connection connection, const std::string& slot, const Stretch& stretch, const ReplicationRequest& request,
             std::chrono::milliseconds lifetime)
    : connection_(std::move(connection)),
      slot_(fmt::format("spillway_bulk_{}", connection_.pid())),
      stretch_(stretch),
      expiry_(Clock::now() + lifetime) {
  if (prepare(connection_, slot, slot_, stretch, request, lifetime) > stretch.from) {
    throw Error(ErrorCode::server_error, "someone else has moved the slot");
  }
  // A warning may mean that rows are left out, as for a missing publication on 18.
  PQsetNoticeReceiver(
      connection_.get(), [](void* warned, const PGresult* /*notice*/) { *static_cast<bool*>(warned) = true; },
      &was_warned_);
  connection_.send(copy_command(slot_, stretch, request));
}

bool Fetch::is_ready() {
  if (stage_ == Stage::asked && connection_.await(Clock::now())) stage_ = Stage::decoding;
  if (stage_ == Stage::decoding && read()) {
    if (was_warned_) throw Error(ErrorCode::server_error, "the server gave a warning while it decoded");
    unread_.bytes(header_size);
    stage_ = Stage::sending;
  }
  return stage_ >= Stage::sending;
}

Packet Fetch::next() {
  if (is_done() || (unread_.at_end() && !read())) return {};
  if (unread_.int16() == trailer) {
    stage_ = Stage::done;
    return {};
  }
  const std::string_view message = unread_.bytes(unread_.int32());
  flow_.add(message.size());
  return {.kind = Packet::Kind::message, .message = message, .sent_at = asked_at_};
}

bool Fetch::read() {
  std::string_view bytes;
  const Connection::Copy copy = connection_.read_copy(bytes);
  if (copy == Connection::Copy::done) {
    static_cast<void>(connection_.await(Clock::now() + 1s));  // throws the reason
    throw_link_lost("the server ended a fetch early");
  }
  unread_ = pgoutput::WireReader(bytes);
  return copy == Connection::Copy::data;
}

}  // namespace spillway::source
