#pragma once

#include <string>
#include <vector>

#include "sinks/postgres/encoding.hpp"
#include "sinks/postgres/table_facts.hpp"

namespace spillway::postgres {

/// SQL that applies any number of rows. Each parameter is an array with an element for each row: first a string of
/// bits, one for each of `new_columns` and set where the table's value is to stay, then each of `old_columns`, then
/// each of `new_columns`, as their `Encoding` says.
struct Statement {
  std::string sql{};
  sql::Indexes old_columns{};
  sql::Indexes new_columns{};
};

/// Writes the statements for one table.
///
/// They are planned rarely, while the table may still be empty, and updates must run in the order given. So every join
/// is spelt in a way that only a loop over the parameters can serve, given that sequential scans are off. Index entries
/// are made dear, so that the key beats any other index in all but a tiny table.
class Statements {
 public:
  struct UpdateShape {
    bool changes_keys = false;
    bool keeps_values = false;  ///< Some row has an unchanged TOAST value.
  };

  /// All three must outlive this object.
  Statements(const sql::Mapping& mapping, const TableFacts& facts, const Encodings& encodings);

  [[nodiscard]] Statement insert() const;
  [[nodiscard]] Statement update(UpdateShape shape) const;
  [[nodiscard]] Statement remove() const;
  /// For each unique index but the mapping's, a statement that deletes the rows that agree in it with the given ones.
  [[nodiscard]] std::vector<Statement> displace() const;

 private:
  /// A FROM item `s` and a condition that pair each parameter row with one row of the table `t`.
  struct Pairing {
    std::string from;
    std::string where;
  };

  enum class Side : std::uint8_t { both, old_values, new_values };

  [[nodiscard]] std::string parameter_rows(const Statement& statement, Side side = Side::both) const;
  [[nodiscard]] const TableFacts::Column& column(std::uint16_t index) const;
  [[nodiscard]] std::optional<sql::Indexes> indexes_of(const TableFacts::Index& index) const;
  [[nodiscard]] Statement remove_by(const sql::Indexes& columns, const TableFacts::Index* index) const;
  [[nodiscard]] Pairing pair(const Statement& statement, const TableFacts::Index* index) const;
  [[nodiscard]] Pairing pair_by_scan(const Statement& statement) const;
  [[nodiscard]] std::string narrowing(const sql::Indexes& columns) const;
  [[nodiscard]] std::string new_value(const Statement& statement, std::size_t position, bool may_stay) const;

  const sql::Mapping& mapping_;
  const TableFacts& facts_;
  const Encodings& encodings_;
  const TableFacts::Index* key_ = nullptr;
};

}  // namespace spillway::postgres
