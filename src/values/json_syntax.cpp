#include "values/json_syntax.hpp"

#include <string>

namespace spillway::values {
namespace {

/// Each method takes one piece of the grammar from the front of the text, and says whether it was there.
class Recognizer {
 public:
  explicit Recognizer(std::string_view text) noexcept : next_(text.data()), end_(text.data() + text.size()) {}

  [[nodiscard]] bool at_end() const noexcept { return next_ == end_; }

  bool number() noexcept {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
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
  bool take(char c) noexcept {
    if (at_end() || *next_ != c) return false;
    ++next_;
    return true;
  }

  bool take(std::string_view word) noexcept {
    if (!std::string_view(next_, end_).starts_with(word)) return false;
    next_ += word.size();
    return true;
  }

  bool take_one_of(std::string_view set) noexcept {
    return !at_end() && set.find(*next_) != std::string_view::npos && take(*next_);
  }

  bool digits() noexcept {
    const char* const start = next_;
    while (!at_end() && *next_ >= '0' && *next_ <= '9') ++next_;
    return next_ != start;
  }

  void space() noexcept {
    while (!at_end() && (*next_ == ' ' || *next_ == '\n' || *next_ == '\t' || *next_ == '\r')) ++next_;
  }

  bool punctuation(char c) noexcept {
    if (take(c)) return true;
    space();
    return take(c);
  }

  /// The bracket that will close what opens here, if anything does.
  char opening() noexcept {
    space();
    if (take('{')) return '}';
    return take('[') ? ']' : '\0';
  }

  bool escape() noexcept {
    if (!take('u')) return take_one_of("\"\\/bfnrt");
    constexpr std::string_view hex = "0123456789abcdefABCDEF";
    return take_one_of(hex) && take_one_of(hex) && take_one_of(hex) && take_one_of(hex);
  }

  bool rest_of_string() noexcept {
    while (!at_end()) {
      const auto c = static_cast<unsigned char>(*next_++);
      if (c == '"') return true;
      if (c < ' ' || (c == '\\' && !escape())) return false;
    }
    return false;
  }

  bool key() noexcept { return punctuation('"') && rest_of_string() && punctuation(':'); }

  bool scalar() noexcept {
    if (take('"')) return rest_of_string();
    return take("true") || take("false") || take("null") || number();
  }

  const char* next_;
  const char* end_;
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
