#include "values/decimal.hpp"

#include "values/cursor.hpp"

namespace spillway::values {

std::optional<Decimal> Decimal::parse(std::string_view text) noexcept {
  Cursor cursor(text);
  Decimal decimal;
  decimal.negative = cursor.skip('-');
  decimal.whole = cursor.take_digits();
  if (decimal.whole.empty() || (decimal.whole.size() > 1 && decimal.whole.front() == '0')) return std::nullopt;
  if (cursor.skip('.')) {
    decimal.fraction = cursor.take_digits();
    if (decimal.fraction.empty()) return std::nullopt;
  }
  return cursor.at_end() ? std::optional(decimal) : std::nullopt;
}

}  // namespace spillway::values
