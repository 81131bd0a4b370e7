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

CopyEncoder::CopyEncoder(const sql::Mapping& mapping, const Encodings& encodings)
    : mapping_(mapping),
      encodings_(encodings),
      binary_(std::all_of(mapping.written.begin(), mapping.written.end(),
                          [&](std::uint16_t column) { return encodings[column].is_binary; })) {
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
  append_big_endian(out, static_cast<std::int16_t>(mapping_.written.size()));
  for (const std::uint16_t column : mapping_.written) encodings_.append(out, batch, row, column);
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
