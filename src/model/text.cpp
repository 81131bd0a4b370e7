#include "model/text.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace spillway::model {

std::string_view trim(std::string_view text) noexcept {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::optional<Lsn> parse_lsn(std::string_view text) noexcept {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const auto high = parse_integer<std::uint32_t>(text.substr(0, slash), 16);
  const auto low = parse_integer<std::uint32_t>(text.substr(slash + 1), 16);
  return high && low ? std::optional(Lsn(std::uint64_t{*high} << 32 | *low)) : std::nullopt;
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace spillway::model
