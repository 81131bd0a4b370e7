#pragma once

#include <functional>
#include <string_view>

#include <gtest/gtest.h>
#include <spillway/error.hpp>

namespace spillway::test {

/// Tests put this in rows and passwords.
inline constexpr std::string_view secret = "hunter2";

/// Whether `action` throws an `Error` with this code, whose text has `cause` in it and not the `secret`.
inline ::testing::AssertionResult fails_with(ErrorCode code, const std::function<void()>& action,
                                             std::string_view cause = {}) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view text = error.what();
    const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
    return ::testing::AssertionResult(error.code() == code && has(cause) && !has(secret)) << "it threw " << text;
  }
  return ::testing::AssertionFailure() << "it threw nothing";
}

}  // namespace spillway::test
