#pragma once

#include <functional>

#include <spillway/stream.hpp>

namespace cli {

/// Makes a stream, and has `work` run it with a progress line and with SIGINT and SIGTERM bound to `stop()`; a second
/// signal ends the process at once. Reports any exception on standard error, and gives the exit status.
[[nodiscard]] int run(const char* program, spillway::Options options,
                      const std::function<void(spillway::Stream&)>& work);

}  // namespace cli
