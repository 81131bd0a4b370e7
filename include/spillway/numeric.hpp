#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <spillway/value.hpp>

namespace spillway {

/// An exact decimal of any size, or `NaN`, `Infinity` or `-Infinity`. It does no arithmetic: give `to_string()` to a
/// decimal library, or count in `units`.
class Numeric {
 public:
  /// Zero.
  Numeric() = default;

  /// Reads PostgreSQL's form, such as `-12.50`. Throws `invalid_argument`.
  [[nodiscard]] static Numeric parse(std::string_view text);

  /// As the server wrote it, trailing zeros included.
  [[nodiscard]] const std::string& to_string() const noexcept { return text_; }

  [[nodiscard]] bool is_nan() const noexcept { return text_ == "NaN"; }
  [[nodiscard]] bool is_finite() const noexcept { return !is_nan() && !text_.ends_with("Infinity"); }
  [[nodiscard]] bool is_negative() const noexcept { return text_.starts_with('-'); }
  /// How many digits follow the point.
  [[nodiscard]] std::size_t scale() const noexcept;

  /// The number times ten to the power of `scale`: `units(2)` of 12.5 is 1250. None unless that is whole and fits.
  [[nodiscard]] std::optional<std::int64_t> units(std::size_t scale) const noexcept;

  /// By value, as the server orders them: 1.0 equals 1.00, and NaN equals itself and is greater than all else.
  friend std::weak_ordering operator<=>(const Numeric& a, const Numeric& b) noexcept;
  friend bool operator==(const Numeric& a, const Numeric& b) noexcept { return std::is_eq(a <=> b); }

 private:
  friend struct Converter<Numeric>;
  explicit Numeric(std::string_view text) : text_(text) {}

  std::string text_ = "0";
};

std::ostream& operator<<(std::ostream& out, const Numeric& number);

template <>
struct Converter<Numeric> {
  static Numeric convert(const Value& value);
};

}  // namespace spillway
