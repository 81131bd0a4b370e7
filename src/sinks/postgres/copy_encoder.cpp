#include "sinks/postgres/copy_encoder.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace spillway::postgres {
namespace {

using namespace std::string_view_literals;

/// The signature, no flags and no extension.
constexpr std::string_view binary_header = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;

void append_escaped(std::string& out, std::string_view text) {
  const auto is_special = [](char c) { return c == '\\' || c == '\t' || c == '\n' || c == '\r'; };
  while (true) {
    const auto plain = static_cast<std::size_t>(std::find_if(text.begin(), text.end(), is_special) - text.begin());
    out.append(text.substr(0, plain));
    if (plain == text.size()) return;
    const char c = text[plain];
    out.append({'\\', c == '\t' ? 't' : c == '\n' ? 'n' : c == '\r' ? 'r' : c});
    text.remove_prefix(plain + 1);
  }
}

}  // namespace

CopyEncoder::CopyEncoder(const sql::Mapping& mapping, const TableFacts& facts) : mapping_(mapping) {
  for (const std::uint16_t index : mapping.written) {
    const Column& column = mapping.relation->columns()[index];
    encoders_.push_back(binary_encoder(column.type->id, facts.column(column.name).base_type_id));
  }
  binary_ = std::find(encoders_.begin(), encoders_.end(), nullptr) == encoders_.end();
  command_ = {fmt::format("copy {} from stdin (format {})", mapping.table_and_columns(), binary_ ? "binary" : "text"),
              binary_ ? binary_header : ""};
}

std::string CopyEncoder::encode(const Batch& batch, std::span<const Batch::Entry> entries) const {
  std::string out;
  out.reserve(batch.bytes());
  for (const Batch::Entry& entry : entries) {
    binary_ ? append_binary(out, batch, *entry.row) : append_text(out, batch, *entry.row);
  }
  return out;
}

void CopyEncoder::append_binary(std::string& out, const Batch& batch, Batch::RowId row) const {
  append_big_endian(out, static_cast<std::int16_t>(encoders_.size()));
  for (std::size_t n = 0; n < encoders_.size(); ++n) {
    const Value value(batch.cell(row, mapping_.written[n]), *mapping_.relation, mapping_.written[n]);
    value.has_value() ? encoders_[n](out, value) : append_big_endian(out, null_length);
  }
}

void CopyEncoder::append_text(std::string& out, const Batch& batch, Batch::RowId row) const {
  for (const std::uint16_t column : mapping_.written) {
    const Cell cell = batch.cell(row, column);
    if (cell.state == ValueState::present) {
      append_escaped(out, cell.text);
    } else {
      out += "\\N";
    }
    out += column == mapping_.written.back() ? '\n' : '\t';
  }
}

}  // namespace spillway::postgres
