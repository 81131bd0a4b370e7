#include "source/replication.hpp"

#include <algorithm>
#include <iterator>
#include <thread>

#include <fmt/format.h>

#include "pgoutput/wire.hpp"
#include "source/failures.hpp"

namespace spillway::source {
namespace {

using namespace std::chrono_literals;

// Until a process has freed one large block, glibc returns freed memory to the kernel at once: see M_MMAP_THRESHOLD in
// mallopt(3). A walsender would then fault in new pages for every large value, which takes as long as decoding it. The
// series keeps the planner from making a second copy.
constexpr std::string_view keep_freed_memory_sql =
    "SELECT octet_length(repeat(repeat(' ', 1024), kib)) FROM generate_series(8192, 8192) AS kib;";

/// Gives the timeout, and fixes it at that value so that a reload cannot shorten it under our timers.
std::chrono::milliseconds prepare(Connection& connection, const ReplicationRequest& request) {
  constexpr std::string_view sql = R"({} {}
    SELECT value, set_config(name, value, false)
    FROM pg_settings, coalesce(nullif(setting, '0'), '60000') AS value WHERE name = 'wal_sender_timeout')";
  const Result timeout = connection.query(fmt::format(sql, keep_freed_memory_sql, request.tuning_sql()));
  return std::chrono::milliseconds(timeout.begin().number<int>());
}

std::string start_command(const ReplicationRequest& request) {
  std::vector<std::string> options;
  for (const auto& [name, value] : request.plugin_options()) {
    options.push_back(fmt::format("{} {}", name, enclose(value, '\'')));  // this grammar has no escape strings
  }
  return fmt::format("START_REPLICATION SLOT {} LOGICAL {} ({})", identifier(request.slot), request.start.to_string(),
                     fmt::join(options, ", "));
}

/// Where earlier versions fail, PostgreSQL 18 warns of a missing publication and goes on without its rows.
void note_skipped_publication(void* skipped, const PGresult* notice) {
  if (field(notice, PG_DIAG_SQLSTATE) == "55000" && field(notice, PG_DIAG_SOURCE_FILE) == "pgoutput.c") {
    static_cast<std::optional<std::string>*>(skipped)->emplace(field(notice, PG_DIAG_MESSAGE_PRIMARY));
  }
}

[[noreturn]] void throw_publication_missing(std::string_view server_message, std::string_view sqlstate) {
  throw Error(
      ErrorCode::publication_missing,
      fmt::format("{}: it was dropped, or is younger than changes that the slot still has. The slot cannot get past "
                  "them; create the publication, then a new slot, and start again from a snapshot",
                  server_message),
      sqlstate);
}

}  // namespace

std::vector<std::pair<std::string_view, std::string>> ReplicationRequest::plugin_options() const {
  std::vector<std::string> names;
  std::transform(publications.begin(), publications.end(), std::back_inserter(names), identifier);
  std::vector<std::pair<std::string_view, std::string>> options = {
      {"proto_version", "2"}, {"publication_names", fmt::format("{}", fmt::join(names, ","))}};
  if (streaming) options.emplace_back("streaming", "on");
  if (messages) options.emplace_back("messages", "true");
  if (origin == OriginFilter::local) options.emplace_back("origin", "none");
  return options;
}

// The server decodes a large transaction sooner in pieces that fit the processor's cache, and a piece that is streamed
// costs it no disk. A value that the operator has chosen stays.
std::string_view ReplicationRequest::tuning_sql() const noexcept {
  constexpr std::string_view sql = R"(
    SELECT set_config(name, '8MB', false) FROM pg_settings
    WHERE name = 'logical_decoding_work_mem' AND source = 'default';)";
  return streaming ? sql : "";
}

Replication::Replication(Connection connection, ReplicationRequest request)
    : connection_(std::move(connection)), request_(std::move(request)), timeout_(prepare(connection_, request_)) {
  PQsetNoticeReceiver(connection_.get(), note_skipped_publication, &skipped_publication_);
  try {
    connection_.query(start_command(request_));
  } catch (const Error& error) {
    if (error.sqlstate() != "42704") throw;
    throw Setback(Outlook::doubtful, ErrorCode::slot_missing, error.message(), error.sqlstate());  // dropped just now
  }
}

Packet Replication::next() {
  std::string_view bytes;
  const Connection::Copy copy = connection_.read_copy(bytes);
  if (skipped_publication_) throw_publication_missing(*skipped_publication_, "55000");
  if (copy == Connection::Copy::dry) return {};
  if (copy == Connection::Copy::done) throw_why_it_ended();

  pgoutput::WireReader in(bytes);
  const char tag = in.byte();
  if (tag == 'k') {
    const Lsn wal_end = in.lsn();
    return {.kind = Packet::Kind::keepalive,
            .sent_at = in.timestamp(),
            .wal_end = wal_end,
            .reply_requested = in.byte() != 0};
  }
  if (tag != 'w') pgoutput::malformed("the walsender sent a packet of an unknown kind");
  const Lsn position = in.lsn();
  in.lsn();  // the same again
  const Timestamp sent_at = in.timestamp();
  std::string_view message = in.rest();
  if (Transcoder* const transcoder = connection_.transcoder()) {
    message = transcoded_ = transcoder->message_to_utf8(message);
  }
  return {.kind = Packet::Kind::message, .message = message, .sent_at = sent_at, .wal_end = position};
}

void Replication::throw_why_it_ended() {
  try {
    static_cast<void>(connection_.await(Clock::now() + 1s));
  } catch (const Error& error) {
    if (error.sqlstate() == "42704") throw_publication_missing(error.message(), error.sqlstate());
    throw;
  }
  throw_link_lost("the server ended the stream");
}

void Replication::send_status(Lsn write, Lsn flush, Reply reply) {
  pgoutput::WireWriter status;
  status.byte('r').lsn(write).lsn(flush).lsn(flush).timestamp(wall_clock()).byte(reply == Reply::wanted ? 1 : 0);
  connection_.write_copy(status.take());
}

bool Replication::close(Instant deadline) {
  if (PQputCopyEnd(connection_.get(), nullptr) < 0 || PQflush(connection_.get()) < 0) {
    throw_failure(connection_.get(), nullptr);
  }
  // In the middle of a transaction the server reads only once it cannot write, so read in ever rarer bursts.
  for (std::chrono::microseconds pause = 200us; Clock::now() < deadline;
       pause = std::min<decltype(pause)>(2 * pause, 200ms)) {
    std::this_thread::sleep_for(pause);
    std::string_view ignored;
    Connection::Copy copy = Connection::Copy::data;
    while (copy == Connection::Copy::data && Clock::now() < deadline) copy = connection_.read_copy(ignored);
    if (copy != Connection::Copy::done) continue;
    // With its last word the server lets go of the slot. One that goes on sending does so sooner if we hang up.
    try {
      static_cast<void>(connection_.await(Clock::now() + 5ms));
    } catch (const Error& error) {
      if (!error.sqlstate().empty()) throw;  // otherwise libpq only objects to data that was already on its way
    }
    connection_.hang_up();
    return true;
  }
  return false;
}

}  // namespace spillway::source
