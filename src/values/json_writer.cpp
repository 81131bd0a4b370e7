#include "values/json_writer.hpp"

#include <algorithm>
#include <cstdint>

#include <fmt/compile.h>
#include <openssl/evp.h>
#include <utf8cpp/utf8/core.h>

namespace spillway::values {
namespace {

using Word = std::uint64_t;

constexpr bool is_ascii(char c) noexcept { return static_cast<unsigned char>(c) < 0x80; }

constexpr bool is_plain(char c) noexcept { return is_ascii(c) && c >= ' ' && c != '"' && c != '\\'; }

/// Whether every byte `is_plain`. A subtraction sets a byte's top bit if that byte was the smaller.
constexpr bool all_plain(Word word) noexcept {
  constexpr Word each = ~Word{0} / 0xFF;
  const Word control = word - each * ' ';
  const Word quote = (word ^ (each * '"')) - each;
  const Word backslash = (word ^ (each * '\\')) - each;
  return ((word | control | quote | backslash) & (each * 0x80)) == 0;
}

bool copy_word_if_plain(const char* from, char* to) noexcept {
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  std::memcpy(to, &word, sizeof word);
  return all_plain(word);
}

}  // namespace

void JsonWriter::grow(std::size_t size) {
  constexpr std::size_t spare = 64;
  const std::size_t written = position();
  out_.append(written + size + spare - out_.size(), ' ');
  next_ = out_.data() + written;
  end_ = out_.data() + out_.size();
}

/// Writes as much of the text as needs no second look, and says how much that was.
inline std::size_t JsonWriter::plain_prefix(std::string_view text) {
  char* const to = room(text.size());
  const std::size_t size = text.size();
  std::size_t done = 0;
  if (size >= sizeof(Word)) {
    const std::size_t last = size - sizeof(Word);
    while (done < last && copy_word_if_plain(&text[done], to + done)) done += sizeof(Word);
    if (done >= last && copy_word_if_plain(&text[last], to + last)) done = size;
  }
  for (; done < size && is_plain(text[done]); ++done) to[done] = text[done];
  advance(to + done);
  return done;
}

/// Writes the text up to its first ASCII character, and says how much that was.
std::size_t JsonWriter::non_ascii_prefix(std::string_view text) {
  const char* const end = std::find_if(text.data(), text.data() + text.size(), is_ascii);
  for (const char* next = text.data(); next != end;) {
    const char* const invalid = utf8::find_invalid(next, end);
    raw({next, invalid});
    if (invalid == end) break;
    raw("\xEF\xBF\xBD");
    next = invalid + 1;
  }
  return static_cast<std::size_t>(end - text.data());
}

void JsonWriter::escape(char c) {
  switch (c) {
    case '"': return raw("\\\"");
    case '\\': return raw("\\\\");
    case '\b': return raw("\\b");
    case '\f': return raw("\\f");
    case '\n': return raw("\\n");
    case '\r': return raw("\\r");
    case '\t': return raw("\\t");
    default: return advance(fmt::format_to(room(6), FMT_COMPILE("\\u{:04x}"), int{c}));
  }
}

void JsonWriter::string(std::string_view text) {
  raw('"');
  for (text.remove_prefix(plain_prefix(text)); !text.empty(); text.remove_prefix(plain_prefix(text))) {
    if (is_ascii(text.front())) {
      escape(text.front());
      text.remove_prefix(1);
    } else {
      text.remove_prefix(non_ascii_prefix(text));
    }
  }
  raw('"');
}

void JsonWriter::document(std::string_view json) {
  while (!json.empty()) {
    char* to = room(json.size());
    for (; !json.empty() && is_ascii(json.front()); json.remove_prefix(1)) *to++ = std::max(json.front(), ' ');
    advance(to);
    json.remove_prefix(non_ascii_prefix(json));
  }
}

void JsonWriter::base64(std::string_view bytes) {
  raw('"');
  char* const to = room(bytes.size() / 3 * 4 + 5);  // a last group of four, and OpenSSL's terminator
  // The size fits: PostgreSQL holds nothing of 1 GiB or more.
  advance(to + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(to),
                               reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  raw('"');
}

}  // namespace spillway::values
