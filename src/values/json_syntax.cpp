#include "values/json_syntax.hpp"

#include <string>

#include "values/cursor.hpp"

namespace spillway::values {
namespace {

/// Each method takes one piece of the grammar from the front of the text, and says whether it was there.
class Recognizer : public Cursor {
 public:
  using Cursor::Cursor;

  bool number() noexcept {
    skip('-');
    if (!skip('0') && !digits()) return false;
    if (skip('.') && !digits()) return false;
    if (!skip('e') && !skip('E')) return true;
    if (!skip('+')) skip('-');
    return digits();
  }

  bool document() {
    std::string closers;  // of the objects and arrays that are open
    for (;;) {
      if (const char closer = opening(); closer == '\0') {
        if (!scalar()) return false;
      } else if (!punctuation(closer)) {
        closers.push_back(closer);
        if (closer == '}' && !key()) return false;
        continue;
      }
      while (!closers.empty() && punctuation(closers.back())) closers.pop_back();
      if (closers.empty()) break;
      if (!punctuation(',') || (closers.back() == '}' && !key())) return false;
    }
    space();
    return true;
  }

 private:
  bool skip_one_of(std::string_view set) noexcept { return !at_end() && set.find(take()) != std::string_view::npos; }

  bool digits() noexcept { return !take_digits().empty(); }

  void space() noexcept {
    take_while([](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; });
  }

  bool punctuation(char c) noexcept {
    if (skip(c)) return true;
    space();
    return skip(c);
  }

  /// The bracket that will close what opens here, if anything does.
  char opening() noexcept {
    space();
    if (skip('{')) return '}';
    return skip('[') ? ']' : '\0';
  }

  bool escape() noexcept {
    if (!skip('u')) return skip_one_of("\"\\/bfnrt");
    constexpr std::string_view hex = "0123456789abcdefABCDEF";
    return skip_one_of(hex) && skip_one_of(hex) && skip_one_of(hex) && skip_one_of(hex);
  }

  bool rest_of_string() noexcept {
    for (;;) {
      take_while([](char c) { return c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' '; });
      if (skip('"')) return true;
      if (!skip('\\') || !escape()) return false;
    }
  }

  bool key() noexcept { return punctuation('"') && rest_of_string() && punctuation(':'); }

  bool scalar() noexcept {
    if (skip('"')) return rest_of_string();
    return skip("true") || skip("false") || skip("null") || number();
  }
};

}  // namespace

bool is_json_number(std::string_view text) noexcept {
  Recognizer recognizer(text);
  return recognizer.number() && recognizer.at_end();
}

bool is_json(std::string_view text) {
  Recognizer recognizer(text);
  return recognizer.document() && recognizer.at_end();
}

}  // namespace spillway::values
