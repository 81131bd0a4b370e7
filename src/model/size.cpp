#include <spillway/size.hpp>

#include <array>
#include <cmath>

#include <fmt/format.h>
#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway {
namespace {

constexpr std::array<std::string_view, 5> units{"B", "KiB", "MiB", "GiB", "TiB"};

/// The power of 1024 that a unit stands for.
std::optional<int> exponent_of(const std::string& unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") return 0;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string suffix = unit.substr(1);
  if (prefix == std::string_view::npos || !(suffix.empty() || suffix == "b" || suffix == "i" || suffix == "ib")) {
    return std::nullopt;
  }
  return static_cast<int>(prefix) + 1;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  const std::string size = model::to_lower(model::trim(text));
  double number = 0;
  const auto [rest, error] = std::from_chars(size.data(), size.data() + size.size(), number, std::chars_format::fixed);
  const auto exponent = exponent_of(std::string(model::trim({rest, size.data() + size.size()})));
  const double bytes = std::ldexp(number, 10 * exponent.value_or(0));
  const bool part_of_a_byte = exponent == 0 && size.find('.') != std::string::npos;
  if (error != std::errc{} || !exponent || part_of_a_byte || !(bytes >= 0 && bytes < 0x1p62)) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("\"{}\" is not a size such as 4096, 64kB, 8MiB or 1.5GB (no thousands separators)", text));
  }
  return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) size /= 1024;
  return fmt::format("{:.{}f} {}", size, size == std::floor(size) ? 0 : 1, units[unit]);
}

}  // namespace spillway
