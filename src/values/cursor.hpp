#pragma once

#include <string_view>

namespace spillway::values {

[[nodiscard]] constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }

/// Takes pieces from the front of a text. `skip` moves only if what it expects is there.
class Cursor {
 public:
  explicit Cursor(std::string_view text) noexcept : next_(text.data()), end_(text.data() + text.size()) {}

  [[nodiscard]] std::string_view rest() const noexcept { return {next_, end_}; }
  [[nodiscard]] bool at_end() const noexcept { return next_ == end_; }
  [[nodiscard]] bool at(char c) const noexcept { return !at_end() && *next_ == c; }

  bool skip(char expected) noexcept {
    if (!at(expected)) return false;
    ++next_;
    return true;
  }

  bool skip(std::string_view expected) noexcept {
    if (!rest().starts_with(expected)) return false;
    next_ += expected.size();
    return true;
  }

  /// Not at the end.
  char take() noexcept { return *next_++; }

  template <typename Predicate>
  std::string_view take_while(Predicate wanted) noexcept {
    const char* stop = next_;
    while (stop != end_ && wanted(*stop)) ++stop;
    const std::string_view taken(next_, stop);
    next_ = stop;
    return taken;
  }

  std::string_view take_digits() noexcept {
    return take_while([](char c) { return is_digit(c); });
  }

  /// Up to the first of two characters, or the end.
  std::string_view take_until(char one, char other) noexcept {
    return take_while([=](char c) { return c != one && c != other; });
  }

 private:
  const char* next_;
  const char* end_;
};

}  // namespace spillway::values
