#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/relation.hpp>
#include <spillway/table_name.hpp>

namespace spillway {

/// A column's type as SQL spells it, qualified unless it is built in. Empty if the type has been dropped since.
struct ColumnDefinition {
  std::string type{};       ///< With its modifier, as in `numeric(10,2)`.
  std::string base_type{};  ///< What a domain is made of; any other type, without its modifier.
};

/// What it takes to create a copy of a table, beyond what its `Relation` says.
struct TableDefinition {
  /// One for each of the relation's columns.
  std::vector<ColumnDefinition> columns{};
  /// In the key's order. Empty unless the relation has all of its columns.
  std::vector<std::string> primary_key{};
  /// Rows may share a deferrable key in the middle of a transaction.
  bool deferrable_key = false;
  /// Stands for the table's storage as it is now. Keep it for `Catalog::initial_value`.
  std::string mark{};
};

/// What all rows that a table held showed in a column when it was added.
struct InitialValue {
  std::optional<std::string> text{};  ///< None for SQL NULL.
};

/// Answers what a sink may need to know of the source and the stream does not carry. It reads today's catalog, which
/// may be ahead of the change in hand, on an ordinary connection of its own.
///
/// An outage throws `RetryLater`, which a sink should let pass. Any other failure throws `Error`.
class Catalog {
 public:
  /// Takes the stream's options. Connects only when asked something.
  explicit Catalog(Options options);
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  ~Catalog();

  [[nodiscard]] TableDefinition describe(const Relation& relation);

  /// For a column that has newly appeared in `relation`. None if the catalog cannot vouch for one value, as after a
  /// volatile default or a wider column list: the table must then be copied again. `earlier_mark` is a
  /// `TableDefinition::mark` of the same table, and lets it rule out a rewrite.
  [[nodiscard]] std::optional<InitialValue> initial_value(const Relation& relation, const Column& column,
                                                          const std::string& earlier_mark);

  /// Whether one of `Options::publications` has this table.
  [[nodiscard]] bool publishes(const TableName& table);

  /// What `instance_query` gives on the source. Another connection gets the same only in that very database.
  [[nodiscard]] std::string instance();
  static constexpr const char* instance_query =
      "select pg_catalog.concat_ws(' ', extract(epoch from pg_catalog.pg_postmaster_start_time()), "
      "pg_catalog.current_setting('port'), pg_catalog.current_database())";

  /// Closes the connection until the next question.
  void disconnect() noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spillway
