#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <spillway/change.hpp>
#include <spillway/convert.hpp>
#include <spillway/relation.hpp>

// Tables, rows and transactions for a `ScriptedServer`. What a real server would refuse throws `invalid_argument`.

namespace spillway::testing {

/// A built-in type, as in `TypeId::int8`, or one made from others.
class ColumnType {
 public:
  ColumnType(TypeId builtin);  // NOLINT(google-explicit-constructor)

  [[nodiscard]] static ColumnType array_of(const ColumnType& element);
  [[nodiscard]] static ColumnType enumeration(std::string name);
  [[nodiscard]] static ColumnType composite(std::string name,
                                            const std::vector<std::pair<std::string, ColumnType>>& fields);

  [[nodiscard]] const std::shared_ptr<const Type>& type() const noexcept { return type_; }

 private:
  explicit ColumnType(std::shared_ptr<const Type> type) noexcept : type_(std::move(type)) {}

  std::shared_ptr<const Type> type_;
};

struct TableLayout {
  std::string schema = "public";
  std::string name{};
  std::vector<std::pair<std::string, ColumnType>> columns{};
  std::vector<std::string> key{};  ///< The columns of the primary key or identity index.
  ReplicaIdentity identity = ReplicaIdentity::primary_key;
};

/// A table in one layout.
class Table {
 public:
  explicit Table(const TableLayout& layout);

  /// The same table after `ALTER TABLE`. A sink gets an `Op::schema` before the first change that uses it.
  [[nodiscard]] Table altered(const TableLayout& layout) const { return {relation_->id(), layout}; }

  [[nodiscard]] const Relation& relation() const noexcept { return *relation_; }

 private:
  Table(RelationId id, const TableLayout& layout);

  std::shared_ptr<const Relation> relation_;
};

/// Stands for a TOASTed value that an update leaves alone.
inline constexpr struct Unchanged {
} unchanged;

/// One value of a scripted row: a number, a boolean, NULL, or the server's text for anything else.
class Datum {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a row is written as `{1, "text", nullptr}`
  Datum(std::nullptr_t /*null*/) noexcept : state_(ValueState::null) {}
  Datum(std::nullopt_t /*null*/) noexcept : state_(ValueState::null) {}
  Datum(Unchanged /*tag*/) noexcept : state_(ValueState::unchanged) {}
  Datum(const char* text) : text_(text) {}
  Datum(std::string_view text) : text_(text) {}
  Datum(std::string text) noexcept : text_(std::move(text)) {}
  Datum(std::same_as<bool> auto value) : text_(value ? "t" : "f") {}
  Datum(detail::Integer auto value) : text_(std::to_string(value)) {}
  Datum(std::floating_point auto value) : text_(text_of(value)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] Cell cell() const noexcept { return {text_, state_}; }

 private:
  static std::string text_of(float value);
  static std::string text_of(double value);

  std::string text_;
  ValueState state_ = ValueState::present;
};

/// A value for each column of a table.
using Values = std::vector<Datum>;

struct TruncateOptions {
  bool cascade = false;
  bool restart_identity = false;
};

/// The changes of one transaction. Each reaches the sink as a real server would send it under the table's replica
/// identity: with the whole old row, only its key, or none of it.
class Script {
 public:
  Script& insert(const Table& table, const Values& row);
  /// An update that keeps the key, of a table whose identity is not `full`.
  Script& update(const Table& table, const Values& after);
  /// Here and in `remove`, `before` is the whole row or just its key.
  Script& update(const Table& table, const Values& before, const Values& after);
  Script& remove(const Table& table, const Values& before);
  Script& truncate(const std::vector<Table>& tables, TruncateOptions options = {});

  Script& message(std::string_view prefix, std::string_view content);
  /// Marks the transaction as having come through replication.
  Script& origin(std::string name);
  /// Sends the transaction through a spill file, however small it is.
  Script& spill() noexcept;

 private:
  friend class ScriptedServer;

  void announce(const Table& table);
  Script& add_row(Op op, const Table& table, const std::string& tuples);

  std::vector<std::string> messages_;  ///< As pgoutput sends them.
  std::vector<Table> tables_;          ///< In the order in which they were announced.
  std::string origin_;
  bool spill_ = false;
};

}  // namespace spillway::testing
