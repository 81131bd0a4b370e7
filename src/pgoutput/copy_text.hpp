#pragma once

#include <span>
#include <string>
#include <string_view>

#include <spillway/value.hpp>

namespace spillway::pgoutput {

/// Decodes one line of `COPY TO` in text format, with its line end. Cells point into `line`, or into `scratch` if they
/// had escapes. Throws `protocol_violation`.
void decode_copy_line(std::string_view line, std::span<Cell> cells, std::string& scratch);

}  // namespace spillway::pgoutput
