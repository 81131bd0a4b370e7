#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
    std::string row_filter;
  };

  /// Locks the part. None if that takes too long, or if it was dropped, renamed, altered or rewritten after the
  /// snapshot, which would then see the wrong rows or none. Throws `permission_denied`.
  [[nodiscard]] std::optional<Locked> lock(RelationId id, const Part& part, const Relation& relation,
                                           const std::vector<std::uint32_t>& row_filters);

  /// Starts to copy from the part just locked. With a horizon, only the rows that are no older.
  void copy(const Part& part, const Relation& relation, const Locked& locked, PageRange range,
            std::optional<std::uint64_t> horizon);

  /// As `Connection::read_copy`, in UTF-8. After `done` the lock is released.
  [[nodiscard]] source::Connection::Copy read(std::string_view& line);

  /// Results of `connection()` are then no longer in UTF-8.
  void use_database_encoding();

  [[nodiscard]] source::Connection& connection() noexcept { return connection_; }

 private:
  source::Connection connection_;
  bool has_begun_ = false;
  std::string transcoded_;
};

}  // namespace spillway::snapshot
