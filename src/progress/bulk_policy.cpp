#include "progress/bulk_policy.hpp"

#include <algorithm>

#include <spillway/size.hpp>

namespace spillway::progress {
namespace {

/// With larger messages, the walsender's system calls cost less than the copy through a file.
constexpr std::uint64_t large_message = 768;
/// Pieces hide half of that copy.
constexpr std::uint64_t large_message_in_pieces = 2 * large_message;
/// What the server stores beside each message.
constexpr std::uint64_t row_overhead = 48;
/// Rereading more than so many stretches for each one fetched eats up the gain.
constexpr std::uint64_t most_stretches_reread = 3;
/// But a walsender that takes over must reread it all too, and is four times as slow at that. So a backlog that ends
/// within so many stretches of the restart position is finished.
constexpr std::uint64_t most_stretches_to_finish = 8;
/// Any more lose to rereading what they gain.
constexpr std::uint64_t pieces = 3;

std::uint64_t distance(Lsn from, Lsn to) noexcept { return to > from ? to.value() - from.value() : 0; }

Lsn goal(const BulkPolicy::Reader& reader, Lsn wal_end) noexcept {
  // WAL that ends with a page may end inside a record, and a fetch would wait for the rest of that.
  constexpr std::uint64_t page = 8 * KiB;
  const Lsn whole = wal_end.value() % page == 0 ? Lsn(distance(Lsn(4 * page), wal_end)) : wal_end;
  return std::min(whole, reader.until.value_or(whole));
}

}  // namespace

bool BulkPolicy::is_promising(const Reader& reader, Lsn wal_end) const noexcept {
  if (budget_ == 0 || is_a_trickle(reader.flow.bytes)) return false;
  const std::uint64_t to_go = distance(reader.position, goal(reader, wal_end));
  // In a long backlog, rereading takes what little middling messages gain.
  const std::uint64_t too_large =
      reader.takes_pieces() && to_go <= file_limit(reader) / 2 ? large_message_in_pieces : large_message;
  if (reader.flow.mean_size() >= too_large || reader.open_bytes > smallest_backlog()) return false;
  // A streamed transaction may be as long as the whole backlog.
  return reader.open_bytes == 0 || to_go <= file_limit(reader);
}

std::optional<Stretch> BulkPolicy::first(const Reader& reader, const Backlog& backlog) const noexcept {
  const Lsn end = goal(reader, backlog.wal_end);
  const Lsn decoded = std::max(reader.position, reader.decoded_to);
  if (distance(decoded, end) < smallest_backlog() + 2 * distance(backlog.restart, decoded)) return std::nullopt;
  const std::optional<Stretch> first = stretch(reader.position, reader, backlog);
  if (!first || reader.decoded_to >= first->to) return std::nullopt;
  // An open transaction must come whole.
  return reader.open_bytes == 0 || first->to == end ? first : std::nullopt;
}

std::optional<Stretch> BulkPolicy::next(const Reader& reader, const Backlog& fetched) const noexcept {
  if (reader.open_bytes > 0 || reader.flow.mean_size() >= large_message_in_pieces) return std::nullopt;
  const Lsn from = fetched.confirmed;
  const Lsn end = goal(reader, fetched.wal_end);
  const bool spares_a_walsender = end == reader.until;
  const bool pays = pays_to_go_on(fetched.restart, from, end);
  if (distance(reader.position, from) >= leg() || !(pays || spares_a_walsender)) return std::nullopt;
  return stretch(from, reader, fetched);
}

bool BulkPolicy::pays_to_go_on(Lsn restart, Lsn from, Lsn end) const noexcept {
  return distance(from, end) >= (smallest_backlog() + distance(restart, from)) / 4;
}

std::optional<Stretch> BulkPolicy::stretch(Lsn from, const Reader& reader, const Backlog& backlog) const noexcept {
  const std::uint64_t limit = backlog.file_limit;
  const Lsn end = goal(reader, backlog.wal_end);
  const std::uint64_t length = std::min(distance(from, end), limit);
  const bool rereading_pays = distance(backlog.restart, from) <= most_stretches_reread * limit ||
                              distance(backlog.restart, end) <= most_stretches_to_finish * limit;
  if (length == 0 || !rereading_pays) return std::nullopt;
  const std::uint64_t room = limit / 4 * 3;  // later messages may be larger
  const std::uint64_t messages = 1 + room / (reader.flow.mean_size() + row_overhead);

  const std::uint64_t piece = std::max(distance(reader.position, end) / pieces, smallest_backlog());
  const bool is_piece =
      reader.takes_pieces() && piece < length && pays_to_go_on(backlog.restart, Lsn(from.value() + piece), end);
  return Stretch{from, Lsn(from.value() + (is_piece ? piece : length)), messages, limit, is_piece};
}

}  // namespace spillway::progress
