#pragma once

#include <map>
#include <optional>
#include <string>

#include <spillway/schema_change.hpp>

#include "sinks/sql/database.hpp"

namespace spillway::sql {

/// Gives one table of the target the shape that a relation needs, or throws `schema_conflict`. It never drops or
/// narrows a column, and removes only rows that are about to be replaced.
class TableShaper {
 public:
  TableShaper(Database& database, Catalog& source, const Relation& relation, TableName target);

  [[nodiscard]] bool exists() const noexcept { return table_.has_value(); }
  [[nodiscard]] bool has_rows();
  /// The source's mark, as of now.
  [[nodiscard]] const std::string& mark() { return definition().mark; }

  void create();

  /// Follows `change`, if there is one, and adds any missing column. `earlier_mark` is empty for a table that is new to
  /// the mirror, and none if its rows are about to go. False if it has rows whose values only a new copy can supply.
  [[nodiscard]] bool alter(const SchemaChange* change, const std::optional<std::string>& earlier_mark);

  [[nodiscard]] std::unique_ptr<TableWriter> writer() const;

  [[noreturn]] void conflict(std::string_view cause, std::string_view remedy) const;

 private:
  /// Reads the target's table as it now is.
  void inspect();
  const TableDefinition& definition();
  [[nodiscard]] std::string type_for(std::size_t column);
  [[nodiscard]] const TargetColumn* find(std::string_view column) const;
  [[nodiscard]] std::optional<Indexes> best_key() const;
  [[nodiscard]] bool has_own_columns() const;
  void refuse_colliding_columns() const;
  void follow_retype(const SchemaChange& change, const SchemaChange::Retyped& retyped, bool keeps_rows);
  [[nodiscard]] bool supply_column(std::size_t index, const SchemaChange* change,
                                   const std::optional<std::string>& earlier_mark);

  Database& database_;
  Catalog& source_;
  const Relation& relation_;
  TableName target_;
  std::optional<TargetTable> table_;
  std::map<std::string, const TargetColumn*> columns_;  ///< Of `table_`, by folded name.
  std::optional<TableDefinition> definition_;
};

}  // namespace spillway::sql
