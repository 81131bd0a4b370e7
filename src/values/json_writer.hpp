#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

namespace spillway::values {

/// A piece of JSON that is written again and again, padded so that it can be copied in whole blocks.
class JsonFragment {
 public:
  static constexpr std::size_t block = 32;

  explicit JsonFragment(std::string_view json) : padded_(std::string(json).append(block, ' ')) {}

  [[nodiscard]] std::string_view view() const noexcept { return {padded_.data(), padded_.size() - block}; }

 private:
  std::string padded_;
};

/// Appends to a string through a pointer. The string is sized ahead, and cut back when the writer is destroyed: to what
/// was written if `keep` was called, or else to what it held before.
class JsonWriter {
 public:
  /// `expected` is a guess of the bytes to come; a wrong one only costs time.
  JsonWriter(std::string& out, std::size_t expected)
      : out_(out), kept_(out.size()), next_(out.data() + kept_), end_(next_) {
    grow(expected);
  }
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;
  ~JsonWriter() { out_.erase(kept_); }

  void keep() noexcept { kept_ = position(); }

  [[nodiscard]] std::size_t position() const noexcept { return static_cast<std::size_t>(next_ - out_.data()); }
  void rewind(std::size_t position) noexcept { next_ = out_.data() + position; }

  /// Room for `size` bytes, of which `advance` then keeps those before its argument.
  [[nodiscard]] char* room(std::size_t size) {
    if (static_cast<std::size_t>(end_ - next_) < size) [[unlikely]] {
      grow(size);
    }
    return next_;
  }
  void advance(char* next) noexcept { next_ = next; }

  void raw(char c) {
    char* const to = room(1);
    *to = c;
    advance(to + 1);
  }
  void raw(std::string_view json) {
    char* const to = room(json.size());
    advance(to + json.copy(to, json.size()));
  }
  void raw(const JsonFragment& fragment) {
    const std::string_view json = fragment.view();
    char* const to = room(json.size() + JsonFragment::block);
    for (std::size_t done = 0; done < json.size(); done += JsonFragment::block) {
      std::memcpy(to + done, json.data() + done, JsonFragment::block);
    }
    advance(to + json.size());
  }

  /// Ends an object or array whose every item was followed by a comma.
  void close(char bracket) {
    if (next_[-1] == ',') --next_;
    raw(bracket);
  }

  void boolean(bool value) { value ? raw("true") : raw("false"); }

  void integer(std::integral auto value) {
    constexpr std::size_t longest = 20;
    char* const to = room(longest);
    advance(std::to_chars(to, to + longest, value).ptr);
  }

  /// Quoted and escaped, with U+FFFD for each byte that is not part of a UTF-8 character.
  void string(std::string_view text);

  /// Any bytes, as a quoted string.
  void base64(std::string_view bytes);

  /// Text that is JSON already, but may have line breaks between its tokens and bad UTF-8 in its strings.
  void document(std::string_view json);

 private:
  void grow(std::size_t size);
  std::size_t plain_prefix(std::string_view text);
  std::size_t non_ascii_prefix(std::string_view text);
  void escape(char c);

  std::string& out_;
  std::size_t kept_;
  char* next_;
  char* end_;
};

}  // namespace spillway::values
