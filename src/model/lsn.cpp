#include <spillway/lsn.hpp>

#include <ostream>

#include <fmt/compile.h>
#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway {

Lsn Lsn::parse(std::string_view text) {
  if (const auto position = model::parse_lsn(model::trim(text))) return *position;
  throw Error(ErrorCode::invalid_argument, fmt::format("\"{}\" is not a WAL position such as 16/B374D848", text));
}

std::string Lsn::to_string() const {
  char text[longest_text];
  return {text, format_to(text)};
}

char* Lsn::format_to(char* out) const noexcept {
  return fmt::format_to(out, FMT_COMPILE("{:X}/{:X}"), value_ >> 32, value_ & 0xFFFFFFFF);
}

std::ostream& operator<<(std::ostream& out, Lsn lsn) { return out << lsn.to_string(); }

}  // namespace spillway
