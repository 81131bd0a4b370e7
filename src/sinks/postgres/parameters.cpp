#include "sinks/postgres/parameters.hpp"

namespace spillway::postgres {
namespace {

/// What `array_recv` reads before the elements.
std::string array_header(TypeId element, std::size_t size) {
  constexpr std::int32_t dimensions = 1;
  constexpr std::int32_t may_have_nulls = 1;
  constexpr std::int32_t lower_bound = 1;
  std::string out;
  for (const std::int32_t word :
       {dimensions, may_have_nulls, static_cast<std::int32_t>(element), static_cast<std::int32_t>(size), lower_bound}) {
    append_big_endian(out, word);
  }
  return out;
}

/// NULL for a row in which nothing is to stay.
std::string kept_bits(const Statement& statement, const Batch& batch, std::span<const Batch::Entry> entries) {
  std::string out = array_header(TypeId::text, entries.size());
  std::string bits;
  for (const Batch::Entry& entry : entries) {
    bits.clear();
    for (const std::uint16_t column : statement.new_columns) {
      bits += batch.cell(*entry.row, column).state == ValueState::unchanged ? '1' : '0';
    }
    const bool keeps_any = bits.find('1') != std::string::npos;
    append_big_endian(out, keeps_any ? static_cast<std::int32_t>(bits.size()) : null_length);
    if (keeps_any) out += bits;
  }
  return out;
}

}  // namespace

std::vector<std::string> encode_parameters(const Statement& statement, const Encodings& encodings, const Batch& batch,
                                           std::span<const Batch::Entry> entries) {
  std::vector<std::string> parameters;
  parameters.push_back(kept_bits(statement, batch, entries));
  const auto add = [&](const sql::Indexes& columns, auto row_of) {
    for (const std::uint16_t column : columns) {
      std::string& array = parameters.emplace_back(array_header(encodings[column].type, entries.size()));
      for (const Batch::Entry& entry : entries) encodings.append(array, batch, row_of(entry), column);
    }
  };
  add(statement.old_columns, [](const Batch::Entry& entry) { return entry.old ? *entry.old : *entry.row; });
  add(statement.new_columns, [](const Batch::Entry& entry) { return *entry.row; });
  return parameters;
}

}  // namespace spillway::postgres
