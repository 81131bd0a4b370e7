#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <spillway/ack.hpp>

/// A small stand-in for a message broker's client. Each partition is a file that a thread of its own appends to and
/// syncs, so messages with one key stay in order, and confirms come back in any order.
class Broker {
 public:
  Broker(const std::filesystem::path& directory, int partitions) {
    for (int n = 0; n < partitions; ++n) partitions_.emplace_back(directory / ("partition-" + std::to_string(n)));
  }

  /// Returns at once, and answers `ack` when the line is durable or has failed.
  void publish(std::string_view key, std::string line, spillway::Ack ack) {
    partitions_[std::hash<std::string_view>{}(key) % partitions_.size()].push({std::move(line), std::move(ack)});
  }

 private:
  struct Pending {
    std::string line;
    spillway::Ack ack;
  };

  class Partition {
   public:
    explicit Partition(std::filesystem::path path)
        : path_(std::move(path)), thread_([this](const std::stop_token& stop) { work(stop); }) {}

    void push(Pending pending) {
      const std::lock_guard lock(mutex_);
      queue_.push_back(std::move(pending));
      wake_.notify_one();
    }

   private:
    std::vector<Pending> take(const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, stop, [&] { return !queue_.empty(); });
      return std::exchange(queue_, {});
    }

    void work(const std::stop_token& stop) {
      std::error_code error;  // Once one is set nothing more is written, or later lines would overtake the lost ones.
      for (auto batch = take(stop); !batch.empty(); batch = take(stop)) {
        std::string lines = ends_mid_line() ? "\n" : "";
        for (const Pending& pending : batch) lines.append(pending.line).push_back('\n');
        if (!error) error = append(lines);
        for (Pending& pending : batch) {
          error ? pending.ack.fail(std::system_error(error, path_.string())) : pending.ack.done();
        }
      }
    }

    /// A crash can leave half a line, which must not spoil the next.
    [[nodiscard]] bool ends_mid_line() const {
      std::ifstream file(path_, std::ios::binary);
      char last = '\n';
      file.seekg(-1, std::ios::end).get(last);
      return last != '\n';
    }

    [[nodiscard]] std::error_code append(std::string_view lines) const {
      const int file = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_DSYNC | O_CLOEXEC, 0600);
      ssize_t written = file < 0 ? -1 : 0;
      while (written >= 0 && !lines.empty()) {
        written = ::write(file, lines.data(), lines.size());
        if (written > 0) lines.remove_prefix(static_cast<std::size_t>(written));
      }
      const std::error_code error(written < 0 ? errno : 0, std::generic_category());
      if (file >= 0) ::close(file);
      return error;
    }

    std::filesystem::path path_;
    std::mutex mutex_;
    std::condition_variable_any wake_;
    std::vector<Pending> queue_;
    std::jthread thread_;
  };

  std::deque<Partition> partitions_;
};
