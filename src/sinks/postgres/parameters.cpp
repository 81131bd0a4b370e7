#include "sinks/postgres/parameters.hpp"

#include "sinks/postgres/binary_value.hpp"

namespace spillway::postgres {
namespace {

/// A `text[]` as `array_recv` reads it, which needs no escapes.
template <typename CellOf>
std::string text_array(std::span<const Batch::Entry> entries, CellOf cell_of) {
  constexpr std::int32_t dimensions = 1;
  constexpr std::int32_t may_have_nulls = 1;
  constexpr std::int32_t lower_bound = 1;
  std::string out;
  for (const std::int32_t word : {dimensions, may_have_nulls, static_cast<std::int32_t>(TypeId::text),
                                  static_cast<std::int32_t>(entries.size()), lower_bound}) {
    append_big_endian(out, word);
  }
  for (const Batch::Entry& entry : entries) {
    const Cell cell = cell_of(entry);
    append_big_endian(out,
                      cell.state == ValueState::present ? static_cast<std::int32_t>(cell.text.size()) : null_length);
    out.append(cell.text);
  }
  return out;
}

}  // namespace

std::vector<std::string> encode_parameters(const Statement& statement, const Batch& batch,
                                           std::span<const Batch::Entry> entries) {
  std::vector<std::string> parameters;
  std::string kept;
  parameters.push_back(text_array(entries, [&](const Batch::Entry& entry) {
    kept.clear();
    for (const std::uint16_t column : statement.new_columns) {
      kept += batch.cell(*entry.row, column).state == ValueState::unchanged ? '1' : '0';
    }
    return kept.find('1') == std::string::npos ? Cell{{}, ValueState::null} : Cell{kept, ValueState::present};
  }));
  for (const std::uint16_t column : statement.old_columns) {
    parameters.push_back(text_array(
        entries, [&](const Batch::Entry& entry) { return batch.cell(entry.old ? *entry.old : *entry.row, column); }));
  }
  for (const std::uint16_t column : statement.new_columns) {
    parameters.push_back(
        text_array(entries, [&](const Batch::Entry& entry) { return batch.cell(*entry.row, column); }));
  }
  return parameters;
}

}  // namespace spillway::postgres
