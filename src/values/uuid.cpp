#include <spillway/uuid.hpp>

#include <optional>
#include <ostream>

#include <fmt/format.h>
#include <spillway/error.hpp>

#include "model/text.hpp"
#include "values/hex.hpp"

namespace spillway {
namespace {

/// How many bytes each group between hyphens has.
constexpr std::array<std::size_t, 5> groups{4, 2, 2, 2, 6};

std::optional<Uuid> read_uuid(std::string_view text) noexcept {
  Uuid uuid;
  if (text.size() != 2 * uuid.bytes.size() + groups.size() - 1) return std::nullopt;
  std::uint8_t* out = uuid.bytes.data();
  const char* next = text.data();
  for (const std::size_t size : groups) {
    if (next != text.data() && *next++ != '-') return std::nullopt;
    if (!values::decode_hex({next, 2 * size}, out)) return std::nullopt;
    next += 2 * size;
    out += size;
  }
  return uuid;
}

}  // namespace

Uuid Uuid::parse(std::string_view text) {
  if (const auto uuid = read_uuid(model::trim(text))) return *uuid;
  throw Error(ErrorCode::invalid_argument, "the text is not a UUID such as a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11");
}

std::string Uuid::to_string() const {
  std::string text;
  const std::uint8_t* next = bytes.data();
  for (const std::size_t size : groups) {
    text += fmt::format("{}{:02x}", text.empty() ? "" : "-", fmt::join(next, next + size, ""));
    next += size;
  }
  return text;
}

std::ostream& operator<<(std::ostream& out, const Uuid& uuid) { return out << uuid.to_string(); }

Uuid Converter<Uuid>::convert(const Value& value) {
  if (const auto uuid = read_uuid(value.text())) return *uuid;
  value.fail("it is not a UUID");
}

}  // namespace spillway
