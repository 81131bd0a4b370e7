#include <spillway/numeric.hpp>

#include <ostream>
#include <tuple>

#include <spillway/error.hpp>

#include "model/text.hpp"
#include "values/decimal.hpp"

namespace spillway {
namespace {

using values::Decimal;

bool is_numeric(std::string_view text) noexcept { return Decimal::parse(text) || values::is_non_finite(text); }

/// The classes of number, in the server's order.
enum class Rank : std::uint8_t { minus_infinity, negative, zero, positive, infinity, nan };

Rank rank(const Numeric& number, const std::optional<Decimal>& decimal) noexcept {
  if (number.is_nan()) return Rank::nan;
  if (!decimal) return number.is_negative() ? Rank::minus_infinity : Rank::infinity;
  if (decimal->whole == "0" && decimal->significant_fraction().empty()) return Rank::zero;
  return decimal->negative ? Rank::negative : Rank::positive;
}

auto magnitude(const Decimal& decimal) noexcept {
  return std::tuple(decimal.whole.size(), decimal.whole, decimal.significant_fraction());
}

}  // namespace

Numeric Numeric::parse(std::string_view text) {
  text = model::trim(text);
  if (!is_numeric(text)) throw Error(ErrorCode::invalid_argument, "the text is not a decimal number such as -12.50");
  return Numeric(text);
}

std::size_t Numeric::scale() const noexcept {
  const std::size_t point = text_.find('.');
  return point == std::string::npos ? 0 : text_.size() - point - 1;
}

std::optional<std::int64_t> Numeric::units(std::size_t scale) const noexcept {
  const auto decimal = Decimal::parse(text_);
  if (!decimal) return std::nullopt;
  const std::string_view fraction = decimal->significant_fraction();
  if (fraction.size() > scale) return std::nullopt;

  std::int64_t units = 0;
  const auto append = [&](char digit) {
    return !__builtin_mul_overflow(units, 10, &units) &&
           !__builtin_add_overflow(units, decimal->negative ? '0' - digit : digit - '0', &units);
  };
  for (const std::string_view digits : {decimal->whole, fraction}) {
    for (const char digit : digits) {
      if (!append(digit)) return std::nullopt;
    }
  }
  for (std::size_t done = fraction.size(); done < scale && units != 0; ++done) {
    if (!append('0')) return std::nullopt;
  }
  return units;
}

std::weak_ordering operator<=>(const Numeric& a, const Numeric& b) noexcept {
  const auto x = Decimal::parse(a.text_);
  const auto y = Decimal::parse(b.text_);
  if (rank(a, x) != rank(b, y) || !x || !y) return rank(a, x) <=> rank(b, y);
  return x->negative ? magnitude(*y) <=> magnitude(*x) : magnitude(*x) <=> magnitude(*y);
}

std::ostream& operator<<(std::ostream& out, const Numeric& number) { return out << number.to_string(); }

Numeric Converter<Numeric>::convert(const Value& value) {
  if (!is_numeric(value.text())) value.fail("it is not a decimal number");
  return Numeric(value.text());
}

}  // namespace spillway
