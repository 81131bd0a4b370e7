#pragma once

#include <future>
#include <optional>
#include <string>

#include <spillway/checkpoint_file.hpp>
#include <spillway/json.hpp>
#include <spillway/sink.hpp>

/// Thrown when nobody reads standard output any more.
struct OutputClosed {};

/// Prints each event as a line of JSON. A position is acknowledged only once its lines are written.
class JsonLines final : public spillway::Sink {
 public:
  struct Options {
    spillway::JsonOptions json{};
    bool schema_changes = false;
    std::string checkpoint_file{};
  };

  explicit JsonLines(const Options& options);

  std::optional<spillway::Checkpoint> resume() override;
  void write(spillway::Transaction& transaction) override;
  void flush(const spillway::Checkpoint& checkpoint) override;
  void discard() noexcept override;

 private:
  void end_line();
  void await_printer();
  /// Empties `lines`.
  void print(std::string& lines) const;

  spillway::JsonEncoder encoder_;
  bool schema_changes_;
  std::optional<spillway::CheckpointFile> checkpoint_file_;
  bool on_terminal_;
  std::string lines_;
  std::string printing_;
  std::future<void> printer_;
};
