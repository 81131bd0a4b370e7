#include "sinks/sqlite/insert_queue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace spillway::sqlite {
namespace {

/// Below the least limit that a build of SQLite has by default.
constexpr std::size_t most_parameters = 512;

}  // namespace

Inserter::Inserter(Connection& connection, sql::Mapping mapping, std::vector<Storage> storage, OnConflict on_conflict)
    : connection_(connection),
      mapping_(std::move(mapping)),
      storage_(std::move(storage)),
      on_conflict_(on_conflict),
      rows_at_once_(mapping_.written.empty() ? 1 : std::max<std::size_t>(most_parameters / width(), 1)) {}

void Inserter::insert(std::size_t rows, std::span<const Cell> cells) {
  if (rows == rows_at_once_) return run(many_, rows, cells);
  for (std::size_t row = 0; row < rows; ++row) run(one_, 1, cells.subspan(row * width()));
}

void Inserter::run(std::optional<Statement>& statement, std::size_t rows, std::span<const Cell> cells) {
  if (!statement) statement.emplace(connection_, sql_for(rows), mapping_.target);
  int parameter = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const std::uint16_t column : mapping_.written) {
      statement->bind(++parameter, Value(cells[row * width() + column], *mapping_.relation, column), storage_[column]);
    }
  }
  statement->run();
}

// Any failure rolls back the transaction, so `fail` is as good as `abort`, and needs no journal of its own.
std::string Inserter::sql_for(std::size_t rows) const {
  const std::string start = fmt::format("insert or {} into {}", on_conflict_ == OnConflict::fail ? "fail" : "replace",
                                        mapping_.table_and_columns());
  if (mapping_.written.empty()) return start + " default values";
  const std::string row = fmt::format("({})", fmt::join(std::vector(mapping_.written.size(), '?'), ", "));
  return fmt::format("{} values {}", start, fmt::join(std::vector(rows, row), ", "));
}

void InsertQueue::add(const std::shared_ptr<Inserter>& inserter, const Row& row) {
  std::size_t size = 0;
  for (const Value value : row) size += value.cell().text.size();
  if (inserter != inserter_ || text_.size() + size > most_text) {
    run();
    inserter_ = inserter;
  }
  const bool is_kept = size <= most_text;
  for (const Value value : row) {
    Cell& cell = cells_.emplace_back(value.cell());
    if (!is_kept) continue;
    const char* const copy = text_.data() + text_.size();
    text_ += cell.text;
    cell.text = {copy, cell.text.size()};
  }
  if (++rows_ == inserter_->rows_at_once() || !is_kept) run();
}

void InsertQueue::run() {
  if (rows_ == 0) return;
  inserter_->insert(std::exchange(rows_, 0), cells_);
  cells_.clear();
  text_.clear();
}

}  // namespace spillway::sqlite
