#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <ratio>
#include <type_traits>

#include <spillway/value.hpp>

// `Value::as<T>()` for dates, times and intervals. A result that is coarser than the value is rounded down, and one
// that would overflow throws. Years count as in `std::chrono`, so 1 BC is year 0.

namespace spillway {

/// Any `date`, `timestamp` or `timestamptz` (in UTC), exactly. Microseconds since 1970 end in the year 294247, before
/// PostgreSQL's timestamps do.
struct DateTime {
  std::chrono::sys_days day{};  ///< `max()` for `infinity` and `min()` for `-infinity`.
  std::chrono::microseconds time_of_day{};

  [[nodiscard]] constexpr bool is_finite() const noexcept {
    return day != std::chrono::sys_days::max() && day != std::chrono::sys_days::min();
  }

  friend constexpr auto operator<=>(const DateTime&, const DateTime&) = default;
};

/// A `timetz`.
struct TimeWithOffset {
  std::chrono::microseconds time_of_day{};  ///< Up to and including 24 hours.
  std::chrono::seconds utc_offset{};        ///< Positive east of Greenwich.

  friend constexpr bool operator==(const TimeWithOffset&, const TimeWithOffset&) = default;
};

/// Three separate amounts, since months and days vary in length.
struct Interval {
  std::int32_t months = 0;
  std::int32_t days = 0;
  std::chrono::microseconds time{};

  /// `infinity` and `-infinity`, as PostgreSQL 17 and later store them.
  [[nodiscard]] static constexpr Interval max() noexcept {
    return {INT32_MAX, INT32_MAX, std::chrono::microseconds::max()};
  }
  [[nodiscard]] static constexpr Interval min() noexcept {
    return {INT32_MIN, INT32_MIN, std::chrono::microseconds::min()};
  }

  friend constexpr bool operator==(const Interval&, const Interval&) = default;
};

template <>
struct Converter<DateTime> {
  static DateTime convert(const Value& value);
};

template <>
struct Converter<TimeWithOffset> {
  static TimeWithOffset convert(const Value& value);
};

template <>
struct Converter<Interval> {
  static Interval convert(const Value& value);
};

/// A finite `date` up to the year 32767.
template <>
struct Converter<std::chrono::year_month_day> {
  static std::chrono::year_month_day convert(const Value& value);
};

namespace detail {

enum class Zone : std::uint8_t { utc, local };

[[nodiscard]] DateTime to_date_time(const Value& value, Zone zone);
[[nodiscard]] std::chrono::microseconds to_microseconds(const Value& value);
[[noreturn]] void fail_time_range(const Value& value);

/// `whole + part` in ticks of `To`, rounded down. `whole` is a whole number of them.
template <typename To, typename Whole>
[[nodiscard]] To checked_sum(const Value& value, Whole whole, std::chrono::microseconds part = {}) {
  using Ticks = std::chrono::duration<std::int64_t, typename To::period>;
  using PerWhole = std::ratio_divide<typename Whole::period, typename To::period>;
  static_assert(PerWhole::den == 1, "convert to a duration that divides a day, and round that");
  std::int64_t ticks = 0;
  typename To::rep sum = 0;
  if (__builtin_mul_overflow(whole.count(), PerWhole::num, &ticks) ||
      __builtin_add_overflow(ticks, std::chrono::floor<Ticks>(part).count(), &sum)) {
    fail_time_range(value);
  }
  return To(sum);
}

template <typename TimePoint>
[[nodiscard]] TimePoint to_time_point(const Value& value, Zone zone) {
  const DateTime exact = to_date_time(value, zone);
  if (!exact.is_finite()) return exact.day == std::chrono::sys_days::max() ? TimePoint::max() : TimePoint::min();
  const TimePoint point(
      checked_sum<typename TimePoint::duration>(value, exact.day.time_since_epoch(), exact.time_of_day));
  if (point == TimePoint::max() || point == TimePoint::min()) fail_time_range(value);
  return point;
}

}  // namespace detail

/// A `timestamptz` or a `date`. The infinities are `max()` and `min()`.
template <std::signed_integral Rep, typename Period>
struct Converter<std::chrono::sys_time<std::chrono::duration<Rep, Period>>> {
  static auto convert(const Value& value) {
    return detail::to_time_point<std::chrono::sys_time<std::chrono::duration<Rep, Period>>>(value, detail::Zone::utc);
  }
};

/// A `timestamp` or a `date`. The infinities are `max()` and `min()`.
template <std::signed_integral Rep, typename Period>
struct Converter<std::chrono::local_time<std::chrono::duration<Rep, Period>>> {
  static auto convert(const Value& value) {
    using TimePoint = std::chrono::local_time<std::chrono::duration<Rep, Period>>;
    return detail::to_time_point<TimePoint>(value, detail::Zone::local);
  }
};

/// A `time`, counted from midnight, or an `interval` that has no days or months.
template <typename Rep, typename Period>
struct Converter<std::chrono::duration<Rep, Period>> {
  static std::chrono::duration<Rep, Period> convert(const Value& value) {
    using To = std::chrono::duration<Rep, Period>;
    const std::chrono::microseconds exact = detail::to_microseconds(value);
    if constexpr (std::is_floating_point_v<Rep>) {
      return exact;
    } else if constexpr (std::ratio_less_equal_v<Period, std::micro>) {
      return detail::checked_sum<To>(value, exact);
    } else {
      using Ticks = std::chrono::duration<std::int64_t, Period>;
      const auto truncated = std::chrono::duration_cast<Ticks>(exact);
      return detail::checked_sum<To>(value, truncated, exact - truncated);
    }
  }
};

template <typename Duration>
struct Converter<std::chrono::hh_mm_ss<Duration>> {
  static auto convert(const Value& value) { return std::chrono::hh_mm_ss<Duration>(value.as<Duration>()); }
};

}  // namespace spillway
