#pragma once

#include <optional>
#include <string_view>

namespace spillway::values {

/// A finite `numeric` as the server writes it: `-12.50`.
struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;

  /// None if there is an exponent, a leading zero or anything else that the server would not write.
  [[nodiscard]] static std::optional<Decimal> parse(std::string_view text) noexcept;

  /// The fraction without its trailing zeros.
  [[nodiscard]] std::string_view significant_fraction() const noexcept {
    return fraction.substr(0, fraction.find_last_not_of('0') + 1);
  }
};

/// The values of `numeric` and the floats that are not numbers.
[[nodiscard]] inline bool is_non_finite(std::string_view text) noexcept {
  return text == "NaN" || text == "Infinity" || text == "-Infinity";
}

}  // namespace spillway::values
