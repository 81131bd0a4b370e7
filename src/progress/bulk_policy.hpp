#pragma once

#include <cstdint>
#include <optional>

#include "model/backlog.hpp"

namespace spillway::progress {

/// Says when a backlog is worth fetching in bulk, and in what stretches.
///
/// A fetch takes about half of a walsender's time for the same WAL. Against that, it first rereads from the slot's
/// restart position, as does the walsender that takes over, and what it holds of an unfinished transaction is wasted.
/// The sink is idle until the first fetch is decoded, so a backlog that one could hold is still cut into a few pieces.
class BulkPolicy {
 public:
  /// All sizes follow from `Options::max_bulk_bytes`.
  explicit BulkPolicy(std::uint64_t max_bulk_bytes) noexcept : budget_(max_bulk_bytes) {}

  /// How much WAL the slot may go on retaining before a walsender takes over. Also the respite after a failure.
  [[nodiscard]] std::uint64_t leg() const noexcept { return 4 * budget_; }

  struct Reader {
    Lsn position{};
    std::optional<Lsn> until{};
    Flow flow{};
    std::uint64_t open_bytes = 0;  ///< Received of streamed transactions, which a fetch would send again.
    Lsn decoded_to{};  ///< Far past `position` while the walsender sends a large transaction that was not streamed.
    bool wants_pieces = false;
    bool is_distant = false;  ///< Each connection then takes long to get up to speed, and a large file to arrive.

    [[nodiscard]] bool takes_pieces() const noexcept { return wants_pieces && !is_distant && open_bytes == 0; }
  };

  /// The server makes one file while we read another, but an open transaction comes in a single fetch.
  [[nodiscard]] std::uint64_t file_limit(const Reader& reader) const noexcept {
    return reader.open_bytes > 0 && !reader.is_distant ? budget_ : budget_ / 2;
  }

  /// Whether to ask the server at all. `wal_end` may be out of date.
  [[nodiscard]] bool is_promising(const Reader& reader, Lsn wal_end) const noexcept;

  [[nodiscard]] std::optional<Stretch> first(const Reader& reader, const Backlog& backlog) const noexcept;

  /// `fetched` describes the copy of the slot that the last fetch has moved. But for its flow, `reader` is as it was
  /// for the first.
  [[nodiscard]] std::optional<Stretch> next(const Reader& reader, const Backlog& fetched) const noexcept;

  /// Whether a fetch has run into a transaction that no fetch can hold.
  [[nodiscard]] static bool was_wasted(std::uint64_t fetched_bytes, std::uint64_t open_bytes) noexcept {
    return open_bytes > fetched_bytes / 2;
  }

  /// Whether so few bytes say nothing for fetching more.
  [[nodiscard]] bool is_a_trickle(std::uint64_t bytes) const noexcept { return bytes <= smallest_backlog() / 64; }

 private:
  /// Any less does not pay for the connections.
  [[nodiscard]] std::uint64_t smallest_backlog() const noexcept { return budget_ / 64; }

  /// Whether a chain should go on from `from` to `end`, rather than leave that to a walsender.
  [[nodiscard]] bool pays_to_go_on(Lsn restart, Lsn from, Lsn end) const noexcept;
  [[nodiscard]] std::optional<Stretch> stretch(Lsn from, const Reader& reader, const Backlog& backlog) const noexcept;

  std::uint64_t budget_;
};

}  // namespace spillway::progress
