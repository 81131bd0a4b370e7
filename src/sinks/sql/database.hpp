#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <spillway/catalog.hpp>
#include <spillway/error.hpp>
#include <spillway/row.hpp>

// What the logic of a mirror needs from the database that it writes to.

namespace spillway::sql {

using Names = std::vector<std::string>;
using Indexes = std::vector<std::uint16_t>;
/// A result as text, with NULL as the empty string.
using Rows = std::vector<std::vector<std::string>>;

/// `"name"`.
[[nodiscard]] std::string quote(std::string_view identifier);
/// `"schema"."name"`, or `"name"` for an empty schema.
[[nodiscard]] std::string quote(const TableName& table);
/// `"a", "b"`.
[[nodiscard]] std::string quote(const Names& identifiers);

struct TargetColumn {
  std::string name;
  std::string type;
  bool generated = false;
};

/// An index that keeps plain columns unique over all rows at all times.
struct UniqueKey {
  Names columns;
  bool nullable = false;
};

/// How the rows of a relation go into a table.
struct Mapping {
  std::shared_ptr<const Relation> relation;
  TableName target;
  Indexes written;      ///< The relation's columns but those that the target generates.
  Indexes match;        ///< The columns that find a row.
  bool unique = false;  ///< `match` is one of the target's keys. If not, any one of the rows that match will do.

  /// `"table" ("a", "b")`, with the written columns, if there are any.
  [[nodiscard]] std::string table_and_columns() const;
};

enum class Strictness : std::uint8_t {
  exact,    ///< A missing row or a duplicate key is drift.
  lenient,  ///< While a table is being copied: a missing row is passed over, and a new row displaces any in its way.
};

/// Applies changes to one table. It may hold them back, and report drift late, until the database's next statement.
class TableWriter {
 public:
  explicit TableWriter(Mapping mapping) noexcept : mapping_(std::move(mapping)) {}
  virtual ~TableWriter() = default;

  [[nodiscard]] const Mapping& mapping() const noexcept { return mapping_; }

  virtual void insert(const Row& row, Strictness strictness) = 0;
  /// `old` has the columns of `Mapping::match`. An unchanged value in `row` keeps what the table has.
  virtual void update(const Row& old, const Row& row, Strictness strictness) = 0;
  virtual void remove(const Row& old, Strictness strictness) = 0;
  virtual void clear() = 0;

 private:
  Mapping mapping_;
};

struct TargetTable {
  std::vector<TargetColumn> columns;
  std::vector<UniqueKey> keys;  ///< The primary key comes first.
  /// For the table as it was inspected. A writer must not outlive the database, and may be replaced only after
  /// `Database::inspect`.
  std::function<std::unique_ptr<TableWriter>(Mapping)> make_writer;
};

/// One connection. Destroying it rolls back. Every call throws `RetryLater` for an outage and `Error` for the rest, and
/// after either it is fit only to be destroyed.
class Database {
 public:
  virtual ~Database() = default;

  /// Runs after all that writers were given. Parameters are `$1`, `$2` and so on.
  virtual Rows query(const std::string& sql, const std::vector<std::string>& parameters) = 0;
  void execute(const std::string& sql) { query(sql, {}); }
  /// As `query`, for a statement that only writes rows. A failure may surface as late as `commit`.
  virtual void send(const std::string& sql, const std::vector<std::string>& parameters) { query(sql, parameters); }
  /// Opens a transaction for writing.
  virtual void begin() = 0;
  virtual void commit() = 0;

  [[nodiscard]] virtual bool is_source(Catalog& source) = 0;

  /// The same for two identifiers exactly when the database takes them for one.
  [[nodiscard]] virtual std::string fold(std::string_view identifier) const = 0;
  /// Throws `schema_conflict` if the database would cut the identifier short, and so might take it for another.
  virtual void check_length(const std::string& /*identifier*/) {}
  /// The type that a new column gets.
  [[nodiscard]] virtual std::string type_for(const Column& column, const ColumnDefinition& definition) = 0;

  /// None if there is no such table.
  [[nodiscard]] virtual std::optional<TargetTable> inspect(const TableName& table) = 0;
  /// Makes sure that a table of this name can be created.
  virtual void make_room_for(const TableName& table) = 0;
  virtual void clear(const TableName& table) { execute("delete from " + quote(table)); }
  virtual void rename(const TableName& from, const TableName& to) = 0;
  virtual void create_index(const TableName& table, const Names& columns, bool unique) = 0;
  /// Adds a column, which shows `value` in every row.
  virtual void add_column(const TableName& table, const Column& column, const std::string& type,
                          const InitialValue& value) = 0;
  /// Gives a column the same value in every row.
  virtual void fill_column(const TableName& table, const Column& column, const InitialValue& value) = 0;
  virtual void retype_column(const TableName& table, const std::string& column, const std::string& type) = 0;
};

/// Whether the replica identity tells rows apart. Under `full`, equal rows are allowed.
[[nodiscard]] inline bool has_key(const Relation& relation) noexcept {
  return relation.identity() != ReplicaIdentity::full && !relation.key_indexes().empty();
}

[[nodiscard]] Names names_of(const Relation& relation, std::span<const std::uint16_t> columns);
[[nodiscard]] bool contains(std::span<const std::uint16_t> columns, std::uint16_t column) noexcept;

/// `target_drifted`, with what to do about it.
[[nodiscard]] Error drift(const TableName& table, std::string_view symptom, std::string_view sqlstate = {});
inline constexpr std::string_view row_is_missing = "it lacks a row that the source updated or deleted";
[[nodiscard]] inline std::string row_is_in_the_way(const std::string& detail) {
  return "a row of it is in the way of a new one (" + detail + "). If the source has no such key, drop the target's";
}

}  // namespace spillway::sql
