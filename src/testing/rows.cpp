#include "testing/rows.hpp"

#include <cmath>

#include <fmt/format.h>
#include <spillway/error.hpp>

namespace spillway::testing {
namespace {

template <typename Float>
std::string float_text(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  return fmt::to_string(value);
}

void check_size(const Relation& table, const Values& row) {
  if (row.size() == table.columns().size()) return;
  refuse(table, fmt::format("it has {} columns and the row has {} values", table.columns().size(), row.size()));
}

}  // namespace

std::string Datum::text_of(float value) { return float_text(value); }
std::string Datum::text_of(double value) { return float_text(value); }

void refuse(const Relation& table, std::string_view reason) {
  throw Error(ErrorCode::invalid_argument, fmt::format("a scripted change to {}: {}", table.qualified_name(), reason));
}

std::vector<Cell> new_cells(Op op, const Relation& table, const Values& row) {
  check_size(table, row);
  std::vector<Cell> cells;
  for (const Datum& datum : row) {
    cells.push_back(datum.cell());
    if (op != Op::update && cells.back().state == ValueState::unchanged) {
      refuse(table, "only an update leaves a value unchanged");
    }
  }
  return cells;
}

std::vector<Cell> old_cells(const Relation& table, const Values& row) {
  const auto key = table.key_indexes();
  if (key.empty()) refuse(table, "an update or delete needs a key or REPLICA IDENTITY FULL");
  const bool key_only = row.size() == key.size();
  if (!key_only) check_size(table, row);
  std::vector<Cell> cells(table.columns().size(), Cell{{}, ValueState::null});
  for (std::size_t n = 0; n < key.size(); ++n) {
    cells[key[n]] = row[key_only ? n : key[n]].cell();
    if (cells[key[n]].state == ValueState::unchanged) refuse(table, "an old row has no unchanged values");
  }
  return cells;
}

std::string copy_line(const Relation& table, const Values& row) {
  std::string line;
  for (const Cell& cell : new_cells(Op::read, table, row)) {
    if (cell.state == ValueState::null) line += "\\N";
    for (const char c : cell.text) {
      switch (c) {
        case '\\': line += "\\\\"; break;
        case '\t': line += "\\t"; break;
        case '\n': line += "\\n"; break;
        case '\r': line += "\\r"; break;
        default: line += c;
      }
    }
    line += '\t';
  }
  if (!line.empty()) line.pop_back();
  return line + '\n';
}

}  // namespace spillway::testing
