#include <spillway/convert.hpp>

#include <charconv>

#include <fmt/format.h>

#include "model/text.hpp"
#include "values/decimal.hpp"
#include "values/hex.hpp"

namespace spillway {
namespace {

/// For what is not simply an integer in range: a `numeric` such as `12.00`, or a failure to explain.
template <typename Wide>
[[gnu::noinline]] Wide to_integer_from_decimal(const Value& value, Wide min, Wide max) {
  const auto decimal = values::Decimal::parse(value.text());
  if (!decimal) value.fail("it is not an integer");
  if (!decimal->significant_fraction().empty()) value.fail("it has a fraction; convert to spillway::Numeric or double");
  const auto number = model::parse_integer<Wide>(value.text().substr(0, value.text().find('.')));
  if (!number || *number < min || *number > max) {
    value.fail(fmt::format("it is outside the range {} to {}; convert to a wider type", min, max));
  }
  return *number;
}

template <typename Wide>
Wide to_wide_integer(const Value& value, Wide min, Wide max) {
  const auto number = model::parse_integer<Wide>(value.text());
  return number && *number >= min && *number <= max ? *number : to_integer_from_decimal(value, min, max);
}

template <typename Float>
Float to_float(const Value& value) {
  const std::string_view text = value.text();
  Float number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) value.fail("it is not a number");
  if (error != std::errc{}) value.fail("it is too large or too small for that type; convert to a wider one");
  return number;
}

}  // namespace

std::int64_t detail::to_integer(const Value& value, std::int64_t min, std::int64_t max) {
  return to_wide_integer(value, min, max);
}

std::uint64_t detail::to_integer(const Value& value, std::uint64_t min, std::uint64_t max) {
  return to_wide_integer(value, min, max);
}

bool Converter<bool>::convert(const Value& value) {
  if (value.text() != "t" && value.text() != "f") value.fail("it is not a boolean");
  return value.text() == "t";
}

float Converter<float>::convert(const Value& value) { return to_float<float>(value); }

double Converter<double>::convert(const Value& value) {
  // A real's text is the shortest that reads back as the same float; as a double it would be another number.
  return value.type().id == TypeId::float4 ? double{to_float<float>(value)} : to_float<double>(value);
}

Bytes Converter<Bytes>::convert(const Value& value) {
  const std::string_view text = value.text();
  if (value.type().id != TypeId::bytea || !text.starts_with("\\x")) value.fail("it is not a bytea");
  Bytes bytes(text.size() / 2 - 1);
  if (!values::decode_hex(text.substr(2), bytes.data())) value.fail("it is not a bytea");
  return bytes;
}

Lsn Converter<Lsn>::convert(const Value& value) {
  if (const auto position = model::parse_lsn(value.text())) return *position;
  value.fail("it is not a WAL position");
}

}  // namespace spillway
