#include "model/fields.hpp"

#include <cstdint>

#include <fmt/format.h>
#include <spillway/error.hpp>

namespace spillway::model {

void damaged(std::string_view cause) {
  throw Error(ErrorCode::checkpoint_damaged,
              fmt::format("the checkpoint cannot be read: {}. Restore it together with the sink's data, or delete it, "
                          "drop the slot and start again from a snapshot",
                          cause));
}

std::string escape(std::string_view name) {
  std::string text;
  for (const char c : name) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_') {
      text += c;
    } else {
      text += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return text;
}

std::string unescape(std::string_view text) {
  std::string name;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      name += text[i];
      continue;
    }
    name += static_cast<char>(number<std::uint8_t>(text.substr(i + 1, 2), 16));
    i += 2;
  }
  return name;
}

std::vector<std::string_view> exact_fields(std::string_view text, char separator, std::size_t count) {
  auto fields = split(text, separator);
  if (fields.size() != count) damaged();
  return fields;
}

}  // namespace spillway::model
