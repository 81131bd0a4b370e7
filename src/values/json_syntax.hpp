#pragma once

#include <string_view>

// JSON's grammar and nothing more. Parsers that build values refuse what PostgreSQL's `json` holds: numbers beyond a
// double, lone surrogates and deep nesting.

namespace spillway::values {

[[nodiscard]] bool is_json_number(std::string_view text) noexcept;

/// Does not check the encoding of strings.
[[nodiscard]] bool is_json(std::string_view text);

}  // namespace spillway::values
