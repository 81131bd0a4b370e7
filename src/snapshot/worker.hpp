#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "snapshot/page_ranges.hpp"
#include "snapshot/survey.hpp"
#include "source/connection.hpp"

namespace spillway::snapshot {

/// A connection that sees the database as of one exported snapshot, and copies one range at a time. It holds a table's
/// lock only during a range, so any number of tables can be copied and DDL never waits for long.
class Worker {
 public:
  Worker(source::Connection connection, const std::string& snapshot);

  struct Locked {
    std::uint32_t pages;
    std::uint64_t bytes;  ///< With TOAST.
    std::string rows;     ///< A FROM and a WHERE clause that give its published rows.
  };

  /// Locks the part. None if that takes too long, or if it was dropped, renamed, altered or rewritten after the
  /// snapshot, which would then see the wrong rows or none. Throws `permission_denied`.
  [[nodiscard]] std::optional<Locked> lock(const PublishedTable& table, const Relation& relation, RelationId part);
  void unlock();

  /// Starts to copy from the part just locked. With a horizon, only the rows that are no older.
  void copy(const Relation& relation, const Locked& locked, PageRange range, std::optional<std::uint64_t> horizon);

  /// As `Connection::read_copy`, in UTF-8. After `done` the lock is released.
  [[nodiscard]] source::Connection::Copy read(std::string_view& line);

  /// Results of `connection()` are then no longer in UTF-8.
  void use_database_encoding();

  [[nodiscard]] source::Connection& connection() noexcept { return connection_; }

 private:
  /// The table to name in a query for a part's rows.
  struct Entrance {
    RelationId id;
    std::string sql_name;
    std::string rows;  ///< As in `Locked`, without the row filter.
  };

  [[nodiscard]] Entrance find_entrance(const Relation& relation, RelationId id, const Part& part);
  [[nodiscard]] std::string to_utf8(std::string_view text);

  source::Connection connection_;
  bool has_begun_ = false;
  std::string transcoded_;
};

}  // namespace spillway::snapshot
