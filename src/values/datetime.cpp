#include <spillway/datetime.hpp>

#include "values/datetime_text.hpp"

namespace spillway {
namespace {

using Form = values::ParsedDateTime::Form;

values::ParsedDateTime parse(const Value& value) {
  if (const auto parsed = values::parse_date_time(value.text())) return *parsed;
  value.fail("it is not a date or a timestamp");
}

}  // namespace

DateTime Converter<DateTime>::convert(const Value& value) { return parse(value).value; }

TimeWithOffset Converter<TimeWithOffset>::convert(const Value& value) {
  if (const auto time = values::parse_time_with_offset(value.text())) return *time;
  value.fail("it is not a time with a time zone");
}

Interval Converter<Interval>::convert(const Value& value) {
  if (const auto interval = values::parse_interval(value.text())) return *interval;
  value.fail("it is not an interval or a time without a time zone");
}

std::chrono::year_month_day Converter<std::chrono::year_month_day>::convert(const Value& value) {
  using std::chrono::sys_days;
  using std::chrono::year;
  const auto [exact, form] = parse(value);
  if (form == Form::timestamp || form == Form::timestamptz) value.fail("it is a timestamp; convert to a time point");
  if (exact.day < sys_days(year::min() / 1 / 1) || exact.day > sys_days(year::max() / 12 / 31)) {
    value.fail("it is infinite or beyond the years of std::chrono::year; convert to std::chrono::sys_days");
  }
  return exact.day;
}

DateTime detail::to_date_time(const Value& value, Zone zone) {
  const auto [exact, form] = parse(value);
  if (zone == Zone::utc && form == Form::timestamp) {
    value.fail("it has no time zone; convert to a std::chrono::local_time or spillway::DateTime");
  }
  if (zone == Zone::local && form == Form::timestamptz) {
    value.fail("it is an instant, with no local time; convert to a std::chrono::sys_time or spillway::DateTime");
  }
  return exact;
}

std::chrono::microseconds detail::to_microseconds(const Value& value) {
  const auto interval = value.as<Interval>();
  if (interval.months != 0 || interval.days != 0) {
    value.fail("it has days or months, which vary in length; convert to spillway::Interval");
  }
  return interval.time;
}

void detail::fail_time_range(const Value& value) {
  value.fail("it is beyond the range of that std::chrono type; use a coarser one, spillway::DateTime or Interval");
}

}  // namespace spillway
