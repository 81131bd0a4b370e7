#pragma once

#include <string_view>
#include <thread>

#include <spillway/stream.hpp>

namespace cli {

/// Whoever else writes to the terminal starts with this, to wipe the progress line.
inline constexpr std::string_view wipe_line = "\r\x1b[K";

/// Keeps a line on standard error up to date with a stream's figures, if that is a terminal.
class ProgressLine {
 public:
  explicit ProgressLine(const spillway::Stream& stream);

 private:
  std::jthread painter_;
};

}  // namespace cli
