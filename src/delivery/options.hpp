#pragma once

#include <memory>

#include <spillway/options.hpp>

namespace spillway::delivery {

/// The options as the library uses them: names in their exact form, implied settings made, and a logger. Throws
/// `invalid_option`.
[[nodiscard]] Options checked(Options options);

/// The user's, or one of our own that writes warnings to stderr and stays out of spdlog's registry.
[[nodiscard]] std::shared_ptr<spdlog::logger> logger_of(const Options& options);

}  // namespace spillway::delivery
