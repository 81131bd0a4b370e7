#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <spillway/transaction.hpp>

#include "simulation/world.hpp"

namespace spillway::simulation {

inline constexpr std::size_t table_count = 3;

/// A table in one of its layouts. Each has the columns `id` and `body`, and then `version` more that are NULL.
struct Table {
  static constexpr std::size_t versions = 4;
  /// The type of the last column of the last version.
  static constexpr TypeId user_type{20'000};

  std::size_t index = 0;
  std::size_t version = 0;

  [[nodiscard]] RelationId id() const noexcept { return static_cast<RelationId>(16'384 + index); }
  [[nodiscard]] std::size_t column_count() const noexcept { return 2 + version; }
  [[nodiscard]] bool has_user_type() const noexcept { return version == versions - 1; }
};

/// A record of the WAL.
struct Record {
  enum class Kind : std::uint8_t { change, rollback_to_savepoint, commit, abort, lone_message, unpublished };

  Kind kind = Kind::unpublished;
  Lsn start{};
  Lsn end{};
  std::size_t transaction = 0;  ///< Its index in the history.
  Xid xid{};                    ///< Of the subtransaction that makes the change or is rolled back.

  Op op = Op::message;
  std::vector<Table> tables{};
  std::string id{};
  std::string_view body{};
  std::string tuples{};

  /// At least this much has to be kept of a change...
  [[nodiscard]] std::size_t least_size() const noexcept { return std::max(body.size(), tuples.size()); }
  /// ...and at most this much.
  [[nodiscard]] std::size_t most_size() const noexcept { return least_size() + (tuples.empty() ? 48 : 16); }
};

/// A transaction, or a non-transactional message.
struct Work {
  Transaction::Header header{};
  std::vector<std::size_t> changes{};  ///< Indexes of the records that no rollback has undone.
};

/// All that happened on a server, and so all that a sink is to get.
struct History {
  static constexpr Lsn start{0x1'0000};

  std::vector<Record> wal{};
  std::vector<Work> transactions{};
  std::vector<Work> expected{};  ///< What committed with changes, in order.
  std::set<Xid> rolled_back{};

  [[nodiscard]] Lsn end() const noexcept { return wal.back().end; }
  /// How many of `expected` a sink has at this position.
  [[nodiscard]] std::size_t count_before(Lsn position) const noexcept;
};

/// Interleaves random transactions, of which some are still open at the end. Their sizes are chosen to strain a window
/// with so much memory.
[[nodiscard]] History make_history(World& world, std::uint64_t memory, bool with_messages);

}  // namespace spillway::simulation
