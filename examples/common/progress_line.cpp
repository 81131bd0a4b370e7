#include "common/progress_line.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>

#include <fmt/format.h>

namespace cli {
namespace {

using spillway::format_size;

std::string describe(const spillway::Stats& stats) {
  std::string line = fmt::format("{} | ", to_string(stats.state));
  if (const auto& snapshot = stats.snapshot; snapshot.tables_done < snapshot.tables) {
    line += fmt::format("{}/{} tables, {} rows, {:.0f}%", snapshot.tables_done, snapshot.tables, snapshot.rows,
                        100 * snapshot.share_done);
  } else {
    line += fmt::format("{} changes | {} behind", stats.changes, format_size(stats.lag_bytes));
  }
  return line +
         fmt::format(" | memory {} | spill {}", format_size(stats.resident_bytes), format_size(stats.spilled_bytes));
}

void paint(std::string_view line) {
  winsize terminal{};
  if (::ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0) {
    line = line.substr(0, terminal.ws_col - 1U);
  }
  std::fputs(fmt::format("{}{}", wipe_line, line).c_str(), stderr);
}

}  // namespace

ProgressLine::ProgressLine(const spillway::Stream& stream) {
  if (::isatty(STDERR_FILENO) == 0) return;
  painter_ = std::jthread([&stream](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any timer;
    while (!timer.wait_for(lock, stop, std::chrono::milliseconds(250), [&] { return stop.stop_requested(); })) {
      paint(describe(stream.stats()));
    }
    paint("");
  });
}

}  // namespace cli
