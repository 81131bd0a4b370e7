#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include <spillway/schema_change.hpp>

#include "sinks/sql/ledger.hpp"
#include "sinks/sql/mirror.hpp"

namespace spillway::sql {

/// Decides which table of the target holds a source table's rows, gets it ready, and keeps the ledger's records.
class TableRegistry {
 public:
  /// What the change that needs the table does to its rows.
  enum class Purpose : std::uint8_t { change, truncate, reset };

  /// Asks the stream for the copies that an earlier run was waiting for.
  TableRegistry(Stream& stream, const MirrorOptions& options, Database& database, Ledger& ledger, Catalog& source);

  /// Null if the table awaits a new copy, so that its changes are to be passed over. `change` is how the layout differs
  /// from the last, if that is known.
  [[nodiscard]] std::unique_ptr<TableWriter> open(const Relation& relation, const SchemaChange* change,
                                                  Purpose purpose);

  /// Has an open table copied again. It awaits that from now on, in later runs too.
  void copy_again(RelationId table, std::string_view reason);

 private:
  [[nodiscard]] std::string place_of(const TableName& target) const;
  void refuse_reserved(const Relation& relation, const TableName& target);
  [[nodiscard]] bool follow_rename(const TableRecord& record, const TableName& target);
  [[nodiscard]] bool take_over(const Relation& relation, const TableName& target, Purpose purpose);

  Stream& stream_;
  const MirrorOptions& options_;
  Database& database_;
  Ledger& ledger_;
  Catalog& source_;
  std::unordered_map<std::string, RelationId> occupants_;  ///< By `place_of`.
};

}  // namespace spillway::sql
