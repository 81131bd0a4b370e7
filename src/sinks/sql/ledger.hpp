#pragma once

#include <map>
#include <optional>
#include <string>

#include <spillway/checkpoint.hpp>

#include "sinks/sql/database.hpp"

namespace spillway::sql {

/// What a mirror remembers of a source table.
struct TableRecord {
  RelationId id{};
  TableName source{};       ///< Without a name once another table has taken over its copy.
  std::string mark{};       ///< `TableDefinition::mark`.
  bool needs_copy = false;  ///< Its changes are passed over until a `reset` comes.

  friend bool operator==(const TableRecord&, const TableRecord&) = default;
};

/// A mirror's own rows in the target: its checkpoint, and a record of each table. They change in the same transaction
/// as the copies that they describe.
class Ledger {
 public:
  /// The two tables of the ledger, given the name of the first.
  [[nodiscard]] static std::vector<TableName> tables(const TableName& checkpoint_table);

  /// Reads the rows of the mirror called `name`, and creates the tables if need be.
  Ledger(Database& database, const TableName& checkpoint_table, std::string name);

  /// As it was read.
  [[nodiscard]] std::optional<Checkpoint> checkpoint() const;

  /// Starts a transaction that holds the checkpoint against other instances. Throws `RetryLater` if one has moved it.
  void begin();
  void commit(const Checkpoint& checkpoint);

  [[nodiscard]] const std::map<RelationId, TableRecord>& records() const noexcept { return records_; }
  void store(const TableRecord& record);

 private:
  void create_tables(const TableName& checkpoint_table);
  void load();

  Database& database_;
  std::string name_;
  std::string checkpoints_;
  std::string tables_;
  std::string head_;
  std::string body_;
  std::map<RelationId, TableRecord> records_;
};

}  // namespace spillway::sql
