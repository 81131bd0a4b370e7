#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/temp_dir.hpp"
#include "support/wait.hpp"

namespace spillway::test {

/// A program, looked up in PATH, and its arguments.
using Command = std::vector<std::string>;

struct ProcessOptions {
  /// Added to this process's environment.
  std::map<std::string, std::string> env{};
  /// Run as this user, from the root directory.
  std::string user{};
  /// Send standard output to this descriptor instead of capturing it.
  std::optional<int> output_fd{};
};

/// A child with a pipe for input and files for output, so it never blocks on writing. It is killed when this object
/// goes, and, if the main thread started it, when this process dies.
class Process {
 public:
  explicit Process(const Command& command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void write_input(std::string_view text) const;
  void close_input() noexcept;

  /// Does nothing once the child has ended.
  void signal(int number);
  [[nodiscard]] bool running();
  /// The exit code, or 128 plus the signal that ended it. Throws if `timeout` passes first.
  int wait(std::chrono::milliseconds timeout = patience);

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  /// All that it has written so far.
  [[nodiscard]] std::string output() const;
  [[nodiscard]] std::string errors() const;
  /// In bytes, as last seen by this call, `running` or `wait`. (The kernel's own total for a child that has ended
  /// starts from the size of its parent.)
  [[nodiscard]] std::uint64_t peak_rss();

 private:
  std::string program_;
  pid_t pid_ = -1;
  int input_ = -1;
  int output_;
  int errors_;
  std::optional<int> status_;
  std::uint64_t peak_rss_ = 0;
};

struct Outcome {
  int status = 0;  ///< As from `Process::wait`.
  std::string output{};
  std::string errors{};
};

/// Runs a command to its end, with no input.
[[nodiscard]] Outcome run(const Command& command, const ProcessOptions& options = {});

/// As `run`, but throws unless it succeeds. Gives its output.
std::string run_checked(const Command& command, const ProcessOptions& options = {});

/// The path of one of this build's programs, such as `spillway-tail`.
[[nodiscard]] std::string program(std::string_view name);

}  // namespace spillway::test
