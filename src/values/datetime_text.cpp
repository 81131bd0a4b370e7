#include "values/datetime_text.hpp"

#include <array>

#include "model/text.hpp"
#include "values/cursor.hpp"

namespace spillway::values {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

/// A cursor that remembers having met something unexpected, so that a format reads from left to right and is checked
/// once. What it returns after a failure means nothing, but is within the limits that were asked for.
class FieldReader : public Cursor {
 public:
  using Cursor::Cursor;

  [[nodiscard]] bool succeeded() const noexcept { return !failed_ && at_end(); }
  [[nodiscard]] bool failed() const noexcept { return failed_; }
  void require(bool condition) noexcept { failed_ |= !condition; }
  void expect(char c) noexcept { require(skip(c)); }

  std::int64_t number(std::int64_t max) noexcept {
    const auto number = model::parse_integer<std::int64_t>(take_digits());
    require(number && *number <= max);
    return failed_ ? 0 : *number;
  }

  unsigned two_digits(unsigned max) noexcept {
    require(rest().size() >= 2 && is_digit(rest()[0]) && is_digit(rest()[1]));
    if (failed_) return 0;
    const auto tens = static_cast<unsigned>(take() - '0');
    const unsigned number = tens * 10 + static_cast<unsigned>(take() - '0');
    require(number <= max);
    return number;
  }

  /// `:08:09.5`
  chrono::microseconds minutes_and_seconds() noexcept {
    expect(':');
    const chrono::minutes minutes(two_digits(59));
    expect(':');
    const chrono::seconds seconds(two_digits(59));
    return minutes + seconds + (skip('.') ? fraction() : 0us);
  }

  chrono::microseconds time_of_day() noexcept {
    const chrono::hours hours(two_digits(24));
    const chrono::microseconds time = hours + minutes_and_seconds();
    require(time <= 24h);
    return time;
  }

  /// `+05`, `-03:30` or `+00:19:32`
  chrono::seconds utc_offset() noexcept {
    const bool west = skip('-');
    if (!west) expect('+');
    chrono::seconds offset = chrono::hours(two_digits(15));
    if (skip(':')) offset += chrono::minutes(two_digits(59));
    if (skip(':')) offset += chrono::seconds(two_digits(59));
    return west ? -offset : offset;
  }

 private:
  chrono::microseconds fraction() noexcept {
    constexpr std::array<std::int64_t, 7> last_digit_worth{0, 100'000, 10'000, 1'000, 100, 10, 1};
    const std::size_t before = rest().size();
    const std::int64_t value = number(999'999);
    const std::size_t digits = before - rest().size();
    require(digits < last_digit_worth.size());
    return failed_ ? 0us : chrono::microseconds(value * last_digit_worth[digits]);
  }

  bool failed_ = false;
};

/// `std::chrono::year` ends at 32767, but the calendar repeats every 400 years.
std::optional<chrono::sys_days> day_of(std::int64_t year, unsigned month, unsigned day) noexcept {
  constexpr chrono::days cycle(146'097);
  const chrono::year_month_day date(chrono::year(static_cast<int>(year % 400)), chrono::month(month), chrono::day(day));
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date) + cycle * static_cast<int>(year / 400);
}

/// The time of an interval, whose hours run to the limits of 64-bit microseconds.
chrono::microseconds signed_time(FieldReader& in, int sign, std::int64_t hours) noexcept {
  std::int64_t time = 0;
  in.require(!__builtin_mul_overflow(sign * hours, chrono::microseconds(1h).count(), &time));
  in.require(!__builtin_add_overflow(time, sign * in.minutes_and_seconds().count(), &time));
  return chrono::microseconds(time);
}

}  // namespace

std::optional<ParsedDateTime> parse_date_time(std::string_view text) noexcept {
  using Form = ParsedDateTime::Form;
  constexpr std::int64_t last_year = 5'874'897;
  if (text == "infinity") return ParsedDateTime{{chrono::sys_days::max()}, Form::infinity};
  if (text == "-infinity") return ParsedDateTime{{chrono::sys_days::min()}, Form::infinity};

  const bool bc = text.ends_with(" BC");
  FieldReader in(bc ? text.substr(0, text.size() - 3) : text);
  const std::int64_t year = in.number(last_year);
  in.expect('-');
  const unsigned month = in.two_digits(12);
  in.expect('-');
  const auto day = day_of(bc ? 1 - year : year, month, in.two_digits(31));

  Form form = Form::date;
  chrono::microseconds time{};
  if (in.skip(' ')) {
    time = in.time_of_day();
    form = in.at_end() ? Form::timestamp : Form::timestamptz;
    if (form == Form::timestamptz) time -= in.utc_offset();
  }
  if (!in.succeeded() || !day || year == 0) return std::nullopt;
  const auto carry = chrono::floor<chrono::days>(time);
  return ParsedDateTime{{*day + carry, time - carry}, form};
}

std::optional<TimeWithOffset> parse_time_with_offset(std::string_view text) noexcept {
  FieldReader in(text);
  const TimeWithOffset time{in.time_of_day(), in.utc_offset()};
  return in.succeeded() ? std::optional(time) : std::nullopt;
}

std::optional<Interval> parse_interval(std::string_view text) noexcept {
  if (text == "infinity") return Interval::max();
  if (text == "-infinity") return Interval::min();

  // `1 year -2 mons +3 days 04:05:06.7`, where any part may be missing.
  constexpr std::int64_t most_hours = chrono::duration_cast<chrono::hours>(chrono::microseconds::max()).count();
  FieldReader in(text);
  Interval interval;
  do {
    const int sign = in.skip('-') ? -1 : 1;
    in.skip('+');
    const std::int64_t amount = in.number(most_hours);
    const auto add = [&](std::int32_t& total, std::int64_t each) {
      in.require(!__builtin_add_overflow(total, sign * amount * each, &total));
      in.skip('s');
    };
    if (in.skip(" year")) {
      add(interval.months, 12);
    } else if (in.skip(" mon")) {
      add(interval.months, 1);
    } else if (in.skip(" day")) {
      add(interval.days, 1);
    } else {
      interval.time = signed_time(in, sign, amount);
      break;
    }
  } while (!in.failed() && in.skip(' '));
  return in.succeeded() ? std::optional(interval) : std::nullopt;
}

}  // namespace spillway::values
