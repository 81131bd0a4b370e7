#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sinks/sqlite/connection.hpp"

namespace spillway::sqlite {

/// The statements that put new rows into one table.
class Inserter {
 public:
  enum class OnConflict : bool { fail, replace };

  /// `storage` has an entry for each of the relation's columns.
  Inserter(Connection& connection, sql::Mapping mapping, std::vector<Storage> storage, OnConflict on_conflict);

  /// `cells` has so many whole rows of the relation, one after another.
  void insert(std::size_t rows, std::span<const Cell> cells);

  /// How many rows `insert` takes with one statement.
  [[nodiscard]] std::size_t rows_at_once() const noexcept { return rows_at_once_; }

 private:
  [[nodiscard]] std::size_t width() const noexcept { return storage_.size(); }
  void run(std::optional<Statement>& statement, std::size_t rows, std::span<const Cell> cells);
  [[nodiscard]] std::string sql_for(std::size_t rows) const;

  Connection& connection_;
  sql::Mapping mapping_;
  std::vector<Storage> storage_;
  OnConflict on_conflict_;
  std::size_t rows_at_once_;
  std::optional<Statement> one_;
  std::optional<Statement> many_;
};

/// Holds back a run of new rows for one table, since SQLite spends as much on starting a statement as on a row.
class InsertQueue {
 public:
  InsertQueue() { text_.reserve(most_text); }

  /// Copies the row.
  void add(const std::shared_ptr<Inserter>& inserter, const Row& row);

  /// Must come before any other statement.
  void run();

 private:
  static constexpr std::size_t most_text = std::size_t{128} * 1024;

  std::shared_ptr<Inserter> inserter_;
  std::size_t rows_ = 0;
  std::vector<Cell> cells_;
  std::string text_;  ///< Of `cells_`. It never grows past `most_text`, so it never moves.
};

}  // namespace spillway::sqlite
