#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <spillway/checkpoint.hpp>

namespace spillway {

/// Keeps a checkpoint in a file, for a sink with no store of its own: call `load` from `resume`, and `store` from
/// `flush` once the sink's own work is durable. After a crash between the two, that work is delivered again.
class CheckpointFile {
 public:
  explicit CheckpointFile(std::filesystem::path path) : path_(std::move(path)) {}

  /// None if there is no file. Throws `checkpoint_damaged` or `checkpoint_io_failed`.
  [[nodiscard]] std::optional<Checkpoint> load();

  /// Replaces the file atomically and durably. Throws `checkpoint_io_failed`, or `RetryLater` if another instance has
  /// changed the file since this one last loaded or stored it.
  void store(const Checkpoint& checkpoint);

 private:
  std::filesystem::path path_;
  std::optional<std::string> expected_;
};

}  // namespace spillway
