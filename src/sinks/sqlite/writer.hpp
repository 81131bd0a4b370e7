#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sinks/sqlite/insert_queue.hpp"

namespace spillway::sqlite {

/// How to store a column's values in one whose declared type is `declared`. Throws `schema_conflict` if SQLite would
/// alter them.
[[nodiscard]] Storage storage_in(const TableName& table, const Column& column, std::string_view declared);

/// The quoted name of the index that a writer makes for a table without a key.
[[nodiscard]] inline std::string match_index_of(const TableName& table) {
  return sql::quote("spillway_match_" + table.name);
}

/// Applies one table's changes in order, with prepared statements.
class Writer final : public sql::TableWriter {
 public:
  /// `storage` has an entry for each of the relation's columns.
  Writer(Connection& connection, InsertQueue& queue, sql::Mapping plan, std::vector<Storage> storage);

  void insert(const Row& row, sql::Strictness strictness) override;
  void update(const Row& old, const Row& row, sql::Strictness strictness) override;
  void remove(const Row& old, sql::Strictness strictness) override;
  void clear() override;

 private:
  /// Setting a key, even to the value that it has, makes SQLite rewrite its indexes.
  struct Update {
    sql::Indexes columns;
    std::optional<Statement> statement;
  };

  [[nodiscard]] std::string where();
  [[nodiscard]] std::string name_of(std::uint16_t column) const;
  void bind(Statement& statement, int first, const Row& row, const sql::Indexes& columns) const;
  void run_on(Statement& statement, const Row& old, sql::Strictness strictness) const;

  Connection& connection_;
  InsertQueue& queue_;
  std::vector<Storage> storage_;
  std::string table_;
  std::shared_ptr<Inserter> insert_;
  std::shared_ptr<Inserter> replace_;
  std::optional<Statement> remove_;
  Update update_all_;
  Update update_but_key_;
};

}  // namespace spillway::sqlite
