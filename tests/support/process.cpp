#include "support/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

namespace spillway::test {
namespace {

template <typename Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!added.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : added) entries.emplace_back(name).append("=").append(value);
  return entries;
}

struct Account {
  uid_t user;
  gid_t group;
};

std::optional<Account> find_account(const std::string& name) {
  if (name.empty()) return std::nullopt;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwnam_r(name.c_str(), &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) throw std::runtime_error("there is no user named " + name);
  return Account{entry.pw_uid, entry.pw_gid};
}

bool become(const Account& account) {
  return setgroups(0, nullptr) == 0 && setgid(account.group) == 0 && setuid(account.user) == 0 && chdir("/") == 0;
}

/// It has no name, so not even a killed test leaves it behind.
int create_capture_file() {
  return checked(open(std::filesystem::temp_directory_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600), "open");
}

std::string captured(int file) { return read_file("/proc/self/fd/" + std::to_string(file)); }

/// Zero once the process has ended.
std::uint64_t high_water_mark(pid_t pid) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace

Process::Process(const Command& command, const ProcessOptions& options)
    : program_(command.at(0)), output_(create_capture_file()), errors_(create_capture_file()) {
  const std::vector<std::string> environment = environment_with(options.env);
  const std::vector<char*> argv = c_strings(command);
  const std::vector<char*> envp = c_strings(environment);
  const std::optional<Account> account = find_account(options.user);
  // The death signal follows the thread that forked, and only the main one is sure to last.
  const bool die_with_parent = gettid() == getpid();

  std::array<int, 2> input{};
  std::array<int, 2> failure{};  // Carries errno back; a successful exec closes it.
  checked(pipe2(input.data(), O_CLOEXEC), "pipe2");
  checked(pipe2(failure.data(), O_CLOEXEC), "pipe2");

  pid_ = checked(fork(), "fork");
  if (pid_ == 0) {
    dup2(input[0], STDIN_FILENO);
    dup2(options.output_fd.value_or(output_), STDOUT_FILENO);
    dup2(errors_, STDERR_FILENO);
    if (!account || become(*account)) {
      if (die_with_parent) prctl(PR_SET_PDEATHSIG, SIGKILL);
      execvpe(argv[0], argv.data(), envp.data());
    }
    const int reason = errno;
    _exit(write(failure[1], &reason, sizeof reason) < 0 ? 126 : 127);
  }

  input_ = input[1];
  for (const int descriptor : {input[0], failure[1]}) close(descriptor);
  int reason = 0;
  const bool failed = TEMP_FAILURE_RETRY(read(failure[0], &reason, sizeof reason)) > 0;
  close(failure[0]);
  if (failed) {
    for (const int descriptor : {input_, output_, errors_}) close(descriptor);
    waitpid(pid_, nullptr, 0);
    throw std::system_error(reason, std::generic_category(), "cannot run " + program_);
  }
}

Process::~Process() {
  close_input();
  close(output_);
  close(errors_);
  if (status_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::write_input(std::string_view text) const {
  while (!text.empty()) {
    text.remove_prefix(static_cast<std::size_t>(checked(write(input_, text.data(), text.size()), "write")));
  }
}

void Process::close_input() noexcept {
  if (input_ >= 0) close(input_);
  input_ = -1;
}

void Process::signal(int number) {
  if (running()) checked(kill(pid_, number), "kill");
}

bool Process::running() {
  if (status_) return false;
  peak_rss_ = std::max(peak_rss_, high_water_mark(pid_));
  int status = 0;
  if (checked(waitpid(pid_, &status, WNOHANG), "waitpid") == 0) return true;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return false;
}

int Process::wait(std::chrono::milliseconds timeout) {
  if (!wait_until([this] { return !running(); }, timeout)) {
    throw std::runtime_error(program_ + " is still running. Its errors so far: " + errors());
  }
  return *status_;
}

std::string Process::output() const { return captured(output_); }

std::string Process::errors() const { return captured(errors_); }

std::uint64_t Process::peak_rss() {
  if (!running() && peak_rss_ == 0) throw std::runtime_error(program_ + " ended before its memory could be read");
  return peak_rss_;
}

Outcome run(const Command& command, const ProcessOptions& options) {
  Process process(command, options);
  process.close_input();
  const int status = process.wait();
  return {status, process.output(), process.errors()};
}

std::string run_checked(const Command& command, const ProcessOptions& options) {
  const Outcome outcome = run(command, options);
  if (outcome.status != 0) {
    throw std::runtime_error(command[0] + " exited with " + std::to_string(outcome.status) + ": " + outcome.errors);
  }
  return outcome.output;
}

std::string program(std::string_view name) { return std::filesystem::path(SPILLWAY_BIN_DIR) / name; }

}  // namespace spillway::test
