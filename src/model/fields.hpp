#pragma once

// The pieces that a checkpoint's text is made of.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "model/text.hpp"

namespace spillway::model {

/// Throws `checkpoint_damaged`, as does all below on malformed text.
[[noreturn]] void damaged(std::string_view cause = "its text is malformed");

/// Percent-encodes all but ASCII letters, digits and the underscore.
[[nodiscard]] std::string escape(std::string_view name);
[[nodiscard]] std::string unescape(std::string_view text);

[[nodiscard]] std::vector<std::string_view> exact_fields(std::string_view text, char separator, std::size_t count);

template <typename Integer>
[[nodiscard]] Integer number(std::string_view text, int base = 10) {
  const auto value = parse_integer<Integer>(text, base);
  if (!value) damaged();
  return *value;
}

}  // namespace spillway::model
