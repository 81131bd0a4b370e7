#include "common/run.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/progress_line.hpp"

namespace cli {
namespace {

std::atomic<spillway::Stream*> running_stream{nullptr};

class StopOnSignal {
 public:
  explicit StopOnSignal(spillway::Stream& stream) {
    running_stream = &stream;
    struct sigaction action {};
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    action.sa_handler = [](int /*signal*/) {
      if (spillway::Stream* const running = running_stream) running->stop();
    };
    ::sigaction(SIGINT, &action, nullptr);
    ::sigaction(SIGTERM, &action, nullptr);
  }
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal() { running_stream = nullptr; }
};

std::shared_ptr<spdlog::logger> make_logger(const char* program) {
  auto logger = std::make_shared<spdlog::logger>(program, std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_level(spdlog::level::warn);
  logger->set_pattern(std::string(::isatty(STDERR_FILENO) != 0 ? wipe_line : "") + "%n: %l: %v");
  return logger;
}

}  // namespace

int run(const char* program, spillway::Options options, const std::function<void(spillway::Stream&)>& work) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    options.logger = make_logger(program);
    spillway::Stream stream(std::move(options));
    const StopOnSignal stop_on_signal(stream);
    const ProgressLine progress(stream);
    work(stream);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << program << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace cli
