#include "pgoutput/copy_text.hpp"

#include <algorithm>

#include "pgoutput/wire.hpp"

namespace spillway::pgoutput {
namespace {

/// `COPY TO` never writes the octal and hexadecimal escapes that `COPY FROM` reads.
char unescaped(char letter) noexcept {
  switch (letter) {
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'v': return '\v';
    default: return letter;
  }
}

/// `scratch` has capacity for the result, so earlier views into it stay valid.
Cell unescape(std::string_view field, std::string& scratch) {
  if (field == "\\N") return {{}, ValueState::null};
  const std::size_t start = scratch.size();
  for (std::size_t escape = 0; (escape = field.find('\\')) != std::string_view::npos; field.remove_prefix(escape + 2)) {
    if (escape + 1 == field.size()) malformed("a COPY field ends in a backslash");
    scratch.append(field.data(), escape) += unescaped(field[escape + 1]);
  }
  return {std::string_view(scratch.append(field)).substr(start), ValueState::present};
}

}  // namespace

void decode_copy_line(std::string_view line, std::span<Cell> cells, std::string& scratch) {
  if (!line.ends_with('\n')) malformed("a COPY row has no line end");
  line.remove_suffix(1);
  std::size_t next_escape = line.find('\\');
  if (next_escape != std::string_view::npos) {
    scratch.clear();
    scratch.reserve(line.size());
  }
  std::size_t start = 0;
  for (Cell& cell : cells) {
    if (start > line.size()) malformed("a COPY row has too few columns");
    const std::size_t end = std::min(line.find('\t', start), line.size());
    cell = {line.substr(start, end - start), ValueState::present};
    if (next_escape < end) {
      cell = unescape(cell.text, scratch);
      next_escape = line.find('\\', end);
    }
    start = end + 1;
  }
  if (start != line.size() + (cells.empty() ? 0 : 1)) malformed("a COPY row has too many columns");
}

}  // namespace spillway::pgoutput
