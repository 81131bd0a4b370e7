#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <spillway/datetime.hpp>

// Readers of what the server writes with `DateStyle = ISO` and `IntervalStyle = postgres`. Each gives none for any
// other text.

namespace spillway::values {

struct ParsedDateTime {
  enum class Form : std::uint8_t { date, timestamp, timestamptz, infinity };

  DateTime value;  ///< In UTC, if the text has an offset.
  Form form;
};

[[nodiscard]] std::optional<ParsedDateTime> parse_date_time(std::string_view text) noexcept;
[[nodiscard]] std::optional<TimeWithOffset> parse_time_with_offset(std::string_view text) noexcept;
/// A `time` reads as an interval since midnight.
[[nodiscard]] std::optional<Interval> parse_interval(std::string_view text) noexcept;

}  // namespace spillway::values
