#pragma once

#include <string_view>

#include <spillway/json.hpp>
#include <spillway/type.hpp>

#include "values/json_writer.hpp"

namespace spillway::values {

/// Writes the values of one type, which must outlive it.
class JsonValueWriter {
 public:
  JsonValueWriter(const Type& type, JsonValues values);

  /// Text that is not of the type goes out as a string.
  void write(JsonWriter& out, std::string_view text) const {
    const std::size_t start = out.position();
    if (write_(out, *type_, text)) return;
    out.rewind(start);
    out.string(text);
  }

  /// Returns false, having written anything or nothing, if the text is not of the type.
  using Function = bool (*)(JsonWriter& out, const Type& type, std::string_view text);

 private:
  const Type* type_;
  Function write_;
};

}  // namespace spillway::values
