#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace spillway {

/// A position in PostgreSQL's write-ahead log. The default, 0/0, lies before every real position.
class Lsn {
 public:
  constexpr Lsn() noexcept = default;
  constexpr explicit Lsn(std::uint64_t value) noexcept : value_(value) {}

  /// Reads PostgreSQL's form, such as `16/B374D848`, in either letter case. Throws `invalid_argument`.
  [[nodiscard]] static Lsn parse(std::string_view text);

  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return value_; }
  [[nodiscard]] std::string to_string() const;

  /// Writes the same text, which is at most `longest_text` characters, without allocating. Returns its end.
  char* format_to(char* out) const noexcept;
  static constexpr std::size_t longest_text = 17;

  friend constexpr bool operator==(Lsn, Lsn) noexcept = default;
  friend constexpr std::strong_ordering operator<=>(Lsn a, Lsn b) noexcept { return a.value_ <=> b.value_; }

 private:
  std::uint64_t value_ = 0;
};

std::ostream& operator<<(std::ostream& out, Lsn lsn);

}  // namespace spillway
