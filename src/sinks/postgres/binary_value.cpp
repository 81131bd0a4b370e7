#include "sinks/postgres/binary_value.hpp"

#include <bit>
#include <limits>

#include <spillway/convert.hpp>
#include <spillway/datetime.hpp>
#include <spillway/uuid.hpp>

namespace spillway::postgres {
namespace {

constexpr std::chrono::sys_days postgres_epoch = std::chrono::year(2000) / 1 / 1;

void append_length(std::string& out, std::size_t length) { append_big_endian(out, static_cast<std::int32_t>(length)); }

template <std::integral Integer>
void append_fixed(std::string& out, Integer number) {
  append_length(out, sizeof number);
  append_big_endian(out, number);
}

void append_bytes(std::string& out, const void* bytes, std::size_t size) {
  append_length(out, size);
  out.append(static_cast<const char*>(bytes), size);
}

void encode_text(std::string& out, const Value& value) { append_bytes(out, value.text().data(), value.text().size()); }

void encode_jsonb(std::string& out, const Value& value) {
  constexpr char format_version = 1;
  append_length(out, value.text().size() + 1);
  out.append(1, format_version).append(value.text());
}

void encode_bytea(std::string& out, const Value& value) {
  const auto bytes = value.as<Bytes>();
  append_bytes(out, bytes.data(), bytes.size());
}

void encode_uuid(std::string& out, const Value& value) {
  const auto uuid = value.as<Uuid>();
  append_bytes(out, uuid.bytes.data(), uuid.bytes.size());
}

void encode_boolean(std::string& out, const Value& value) { append_fixed(out, static_cast<char>(value.as<bool>())); }

template <typename Number, typename Bits = Number>
void encode_number(std::string& out, const Value& value) {
  append_fixed(out, std::bit_cast<Bits>(value.as<Number>()));
}

/// In `Unit`s since 2000, with the extremes for the infinities.
template <typename Unit>
void encode_moment(std::string& out, const Value& value) {
  using Limits = std::numeric_limits<typename Unit::rep>;
  const auto moment = value.as<DateTime>();
  if (!moment.is_finite()) return append_fixed(out, moment.day > postgres_epoch ? Limits::max() : Limits::min());
  append_fixed(out, (Unit(moment.day - postgres_epoch) + std::chrono::duration_cast<Unit>(moment.time_of_day)).count());
}

/// A count of base-10000 digits, the first one's weight, the sign and the decimal scale; then the digits.
void encode_numeric(std::string& out, const Value& value) {
  constexpr std::size_t group = 4;
  std::string_view text = value.text();
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::size_t sign = negative ? 0x4000 : 0;
  if (text == "NaN" || text == "Infinity") {
    sign = text == "NaN" ? 0xC000 : negative ? 0xF000 : 0xD000;
    text = {};
  }
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = text.substr(std::min(text.size(), whole.size() + 1));
  const std::size_t whole_groups = (whole.size() + group - 1) / group;
  const std::size_t groups = whole_groups + (fraction.size() + group - 1) / group;

  append_length(out, (4 + groups) * sizeof(std::uint16_t));
  for (const std::size_t word : {groups, whole_groups - 1, sign, fraction.size()}) {
    append_big_endian(out, static_cast<std::uint16_t>(word));
  }
  unsigned digit = 0;
  std::size_t filled = whole_groups * group - whole.size();
  const auto push = [&](char decimal) {
    digit = digit * 10 + static_cast<unsigned>(decimal - '0');
    if (++filled % group == 0) append_big_endian(out, static_cast<std::uint16_t>(std::exchange(digit, 0)));
  };
  for (const char decimal : whole) push(decimal);
  for (const char decimal : fraction) push(decimal);
  while (filled % group != 0) push('0');
}

}  // namespace

BinaryEncoder binary_encoder(TypeId source, TypeId target) noexcept {
  switch (target) {
    case TypeId::text:
    case TypeId::varchar:
    case TypeId::bpchar:
    case TypeId::json: return encode_text;
    case TypeId::jsonb: return encode_jsonb;
    default: break;
  }
  if (source != target) return nullptr;
  switch (target) {
    case TypeId::boolean: return encode_boolean;
    case TypeId::int2: return encode_number<std::int16_t>;
    case TypeId::int4: return encode_number<std::int32_t>;
    case TypeId::int8: return encode_number<std::int64_t>;
    case TypeId::float4: return encode_number<float, std::uint32_t>;
    case TypeId::float8: return encode_number<double, std::uint64_t>;
    case TypeId::numeric: return encode_numeric;
    case TypeId::bytea: return encode_bytea;
    case TypeId::uuid: return encode_uuid;
    case TypeId::date: return encode_moment<std::chrono::duration<std::int32_t, std::chrono::days::period>>;
    case TypeId::timestamp:
    case TypeId::timestamptz: return encode_moment<std::chrono::microseconds>;
    default: return nullptr;
  }
}

}  // namespace spillway::postgres
