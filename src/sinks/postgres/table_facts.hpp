#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sinks/postgres/connection.hpp"

namespace spillway::postgres {

/// What the target's catalog says of a table and its partitions.
struct TableFacts {
  struct Column : sql::TargetColumn {
    /// Without domain or modifier. A cast to this leaves the length check to the assignment, which does not truncate.
    std::string base_type;
    TypeId base_type_id{};
    bool array = false;
    bool always_identity = false;  ///< UPDATE cannot set it.
  };

  /// A valid B-tree over plain columns and all rows.
  struct Index : sql::UniqueKey {
    bool unique = false;
    sql::Names operators;  ///< Each column's equality, qualified, as an extension's is outside our search path.
  };

  /// The table in SQL, without its inheritance children, which are published under their own names.
  std::string own_rows;
  std::vector<Column> columns;
  std::vector<Index> indexes;  ///< The primary key comes first.
  bool referenced = false;     ///< By a foreign key.
  int constraints = 0;         ///< Unique and exclusion indexes of any kind that are checked row by row.
  bool replica_hooks = false;  ///< Triggers or rules that are enabled for replication.
  bool origin_hooks = false;   ///< Ordinary triggers or rules, foreign keys included.

  /// None if there is no such table.
  [[nodiscard]] static std::optional<TableFacts> read(Connection& connection, const TableName& table);

  /// SQL that empties the table. TRUNCATE minds foreign keys even where their triggers are off.
  [[nodiscard]] std::string clear() const { return (referenced ? "delete from " : "truncate ") + own_rows; }

  /// Throws `schema_conflict` if there is none.
  [[nodiscard]] const Column& column(std::string_view name) const;
};

}  // namespace spillway::postgres
