#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <spillway/value.hpp>

#include "values/cursor.hpp"

// Readers of the text that PostgreSQL writes for containers. The `Cell` that one gives is valid until its next call. It
// points into the literal itself unless the part had escapes.

namespace spillway::values {

class LiteralCursor : public Cursor {
 public:
  using Cursor::Cursor;

  /// A part in double quotes, in which `\x` stands for x and `""` for a quote. None if there is no whole one.
  std::optional<std::string_view> take_quoted();

 private:
  std::string unescaped_;
};

/// Reads `{{1,2},{NULL,"a b"}}`, with or without bounds such as `[0:1][1:2]=` before it. Also reads
/// `int2vector` and `oidvector`, which are arrays written as `1 2 3`.
class ArrayReader {
 public:
  enum class Token : std::uint8_t { open, close, element, end, malformed };

  ArrayReader(const Type& type, std::string_view text);
  ArrayReader(const ArrayReader&) = delete;
  ArrayReader& operator=(const ArrayReader&) = delete;

  /// Braces are balanced if `end` comes before `malformed`.
  Token next();
  [[nodiscard]] Cell element() const noexcept { return element_; }
  /// Without the `=`. Empty if every dimension starts at 1.
  [[nodiscard]] std::string_view bounds() const noexcept { return bounds_; }
  /// How many braces are open.
  [[nodiscard]] std::size_t depth() const noexcept { return depth_; }
  /// Just past the last token.
  [[nodiscard]] const char* position() const noexcept { return cursor_.rest().data(); }

 private:
  Token read_element();

  std::string vector_literal_;
  LiteralCursor cursor_;
  char delimiter_;
  std::string_view bounds_;
  Cell element_;
  std::size_t depth_ = 0;
  bool after_item_ = false;
};

/// Reads `(1,,"a b")`.
class RecordReader {
 public:
  explicit RecordReader(std::string_view text) noexcept : cursor_(text), opened_(cursor_.skip('(')) {}

  /// None if there is no further field.
  std::optional<Cell> next();
  /// True if the literal ends, properly, after the fields that were read.
  bool finish() noexcept { return opened_ && cursor_.skip(')') && cursor_.at_end(); }

 private:
  LiteralCursor cursor_;
  bool opened_;
  bool first_ = true;
};

/// The type of an array's or vector's elements; null for any other type.
[[nodiscard]] const Type* element_type(const Type& type);

}  // namespace spillway::values
