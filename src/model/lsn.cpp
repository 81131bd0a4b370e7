#include <spillway/lsn.hpp>

#include <ostream>

#include <fmt/compile.h>
#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway {

Lsn Lsn::parse(std::string_view text) {
  if (const auto halves = model::split(model::trim(text), '/'); halves.size() == 2) {
    const auto high = model::parse_integer<std::uint32_t>(halves[0], 16);
    const auto low = model::parse_integer<std::uint32_t>(halves[1], 16);
    if (high && low) return Lsn(std::uint64_t{*high} << 32 | *low);
  }
  throw Error(ErrorCode::invalid_argument, fmt::format("\"{}\" is not a WAL position such as 16/B374D848", text));
}

std::string Lsn::to_string() const { return fmt::format(FMT_COMPILE("{:X}/{:X}"), value_ >> 32, value_ & 0xFFFFFFFF); }

std::ostream& operator<<(std::ostream& out, Lsn lsn) { return out << lsn.to_string(); }

}  // namespace spillway
