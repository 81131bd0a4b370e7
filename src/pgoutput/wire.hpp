#pragma once

// PostgreSQL's primitive wire types, read and written.

#include <endian.h>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <spillway/transaction.hpp>

namespace spillway::pgoutput {

/// Throws `protocol_violation`. `problem` must hold none of the message's bytes.
[[noreturn]] void malformed(std::string_view problem);

/// The wire counts microseconds from 2000-01-01.
inline constexpr std::uint64_t postgres_epoch = 946'684'800'000'000;

/// Converts between this machine's byte order and the wire's, either way.
template <std::unsigned_integral Integer>
[[nodiscard]] Integer big_endian(Integer value) noexcept {
  if constexpr (sizeof value == 2) return be16toh(value);
  if constexpr (sizeof value == 4) return be32toh(static_cast<std::uint32_t>(value));
  if constexpr (sizeof value == 8) return be64toh(value);
  return value;
}

/// Reads fields in order, and checks every length.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) noexcept : rest_(bytes) {}

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) malformed("a message is shorter than its fields");
    const std::string_view field(rest_.data(), count);
    rest_.remove_prefix(count);
    return field;
  }

  char byte() { return bytes(1).front(); }
  std::uint16_t int16() { return integer<std::uint16_t>(); }
  std::uint32_t int32() { return integer<std::uint32_t>(); }
  std::uint64_t int64() { return integer<std::uint64_t>(); }
  Lsn lsn() { return Lsn(int64()); }
  Xid xid() { return Xid{int32()}; }
  Timestamp timestamp() {
    return Timestamp(std::chrono::microseconds(static_cast<std::int64_t>(int64() + postgres_epoch)));
  }

  std::string_view string() {
    const std::string_view text = bytes(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }

  std::string_view rest() { return bytes(rest_.size()); }

  [[nodiscard]] bool at_end() const noexcept { return rest_.empty(); }
  void expect_end() const {
    if (!at_end()) malformed("a message is longer than its fields");
  }

 private:
  template <typename Integer>
  Integer integer() {
    Integer value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return big_endian(value);
  }

  std::string_view rest_;
};

class WireWriter {
 public:
  WireWriter& bytes(std::string_view field) {
    out_ += field;
    return *this;
  }

  WireWriter& byte(char value) { return bytes({&value, 1}); }
  WireWriter& int16(std::size_t value) { return integer(static_cast<std::uint16_t>(value)); }
  WireWriter& int32(std::size_t value) { return integer(static_cast<std::uint32_t>(value)); }
  WireWriter& int64(std::uint64_t value) { return integer(value); }
  WireWriter& lsn(Lsn value) { return int64(value.value()); }
  WireWriter& xid(Xid value) { return integer(static_cast<std::uint32_t>(value)); }
  WireWriter& timestamp(Timestamp value) {
    return int64(static_cast<std::uint64_t>(value.time_since_epoch().count()) - postgres_epoch);
  }
  WireWriter& string(std::string_view text) { return bytes(text).byte('\0'); }

  [[nodiscard]] std::string take() noexcept { return std::move(out_); }

 private:
  template <typename Integer>
  WireWriter& integer(Integer value) {
    value = big_endian(value);
    return bytes({reinterpret_cast<const char*>(&value), sizeof value});
  }

  std::string out_;
};

}  // namespace spillway::pgoutput
