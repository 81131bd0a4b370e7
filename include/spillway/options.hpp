#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <spillway/lsn.hpp>
#include <spillway/size.hpp>

namespace spdlog {
class logger;
}

namespace spillway {

/// When to deliver the rows that tables already hold.
enum class SnapshotMode : std::uint8_t {
  none,     ///< Only when `Stream::request_snapshot` asks.
  initial,  ///< Once for each table, including those published later. The checkpoint remembers which are done.
  always,   ///< As `initial`, and anew at every start: for a sink that keeps its rows in memory.
};

/// Which transactions to receive, by where they were made.
enum class OriginFilter : std::uint8_t {
  any,
  local,  ///< Leave out those that came through replication. Needs PostgreSQL 16.
};

struct Forever {};
struct Now {};

/// Where a run ends by itself: never, at the server's position when the run first connects, or at a given position.
using Until = std::variant<Forever, Now, Lsn>;

/// Reads `now` or a position such as `16/B374D848`. Throws `invalid_argument`.
[[nodiscard]] Until parse_until(std::string_view text);

/// While transactions keep coming, `Sink::flush` is called when any of these is reached.
struct BatchLimits {
  std::size_t transactions = 50'000;
  std::uint64_t bytes = 32 * MiB;
  std::chrono::milliseconds time = std::chrono::seconds(1);
};

/// docs/options.md says more about each.
struct Options {
  /// A libpq connection string or URI, or a database's name. The `PG*` environment variables supply the rest.
  std::string conninfo{};
  /// Letters, digits and underscores. Letter case is ignored.
  std::string slot{};
  /// Unquoted. A name that does not exist as written is tried in lower case, as SQL would take it.
  std::vector<std::string> publications{};
  /// Create the slot if it is missing and the sink has no checkpoint.
  bool create_slot = false;
  /// Use a slot that the server drops with the connection. Implies `create_slot`, and turns `streaming` off.
  bool temporary_slot = false;
  /// Create the slot so that standbys can take it over. Needs PostgreSQL 17.
  bool failover_slot = false;

  SnapshotMode snapshot = SnapshotMode::none;
  /// How many connections copy at once.
  std::size_t snapshot_workers = 2;
  /// How long to copy before letting the stream catch up.
  std::chrono::milliseconds snapshot_round = std::chrono::seconds(30);

  Until until{};

  /// Memory for all that is received and neither finished by the sink nor spilled.
  std::uint64_t max_inflight_lag = 64 * MiB;
  /// Disk for all spill files together. 0 turns spill off.
  std::uint64_t max_spill_bytes = 4 * GiB;
  /// By default, a directory of this user's in the system's temporary directory.
  std::filesystem::path spill_dir{};
  /// Encrypt spill files under a random key that exists only in memory.
  bool encrypt_spill = false;

  /// Receive large transactions while they are still open. They reach the sink only once committed, either way.
  bool streaming = true;
  /// Deliver logical messages. Turns `streaming` off, as a streamed message cannot be tied to its savepoint.
  bool messages = false;
  OriginFilter origin = OriginFilter::any;
  /// While behind, read in bursts, which lets the server send far faster. Never delays a stream that has caught up.
  bool paced_reading = true;
  /// While far behind, have the server decode into temporary files of at most this size together, and fetch those,
  /// which is about twice as fast again. 0 turns that off. Needs a superuser, or a role with a `temp_file_limit`.
  std::uint64_t max_bulk_bytes = 1 * GiB;

  BatchLimits batch{};
  /// How often at most to flush a position that has moved with nothing published.
  std::chrono::milliseconds idle_flush_interval = std::chrono::seconds(2);

  /// For each host, unless `conninfo` has a `connect_timeout`.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  /// How long to keep trying a server that has not yet been reached, or that has begun to refuse our credentials. Any
  /// other outage is waited out however long it lasts.
  std::chrono::milliseconds connect_patience = std::chrono::seconds(30);
  /// The wait between attempts doubles up to this.
  std::chrono::milliseconds max_backoff = std::chrono::seconds(5);
  /// After this long without room to read, disconnect until the sink returns, so that the server can shut down.
  std::chrono::milliseconds max_stall = std::chrono::seconds(30);
  /// How long a stopping stream waits for deferred transactions before it gives them up.
  std::chrono::milliseconds stop_timeout = std::chrono::seconds(10);

  /// Asked before every connection, and overrides any other password. The stream asks on its own thread and a
  /// `Catalog`, as in a ready sink, on its caller's, so two calls may overlap.
  std::function<std::string()> password{};
  /// Used from several threads, so its sinks must be `_mt` ones. By default, warnings go to stderr.
  std::shared_ptr<spdlog::logger> logger{};
};

}  // namespace spillway
