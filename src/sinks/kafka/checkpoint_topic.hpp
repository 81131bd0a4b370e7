#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include <spillway/checkpoint.hpp>

#include "sinks/kafka/producer.hpp"

namespace spillway::kafka {

/// Keeps a checkpoint in partition 0 of a compacted topic.
///
/// The large half is written only when it changes, under the keys `NAME/a` and `NAME/b` in turn. The record under
/// `NAME` is that letter followed by the small half. So whenever we stop, it names a large half that is there.
class CheckpointTopic {
 public:
  /// Creates the topic if it is missing and the brokers allow. `config` and `producer` must outlive this object.
  CheckpointTopic(const Config& config, Producer& producer, const std::string& topic, std::string name);

  [[nodiscard]] std::optional<Checkpoint> load();
  /// Returns once the brokers have confirmed it.
  void store(const Checkpoint& checkpoint);

 private:
  void create(const std::string& topic);
  void write(const std::string& key, const std::string& value, Lsn position);
  [[nodiscard]] std::string body_key(char side) const { return name_ + '/' + side; }

  const Config& config_;
  Producer& producer_;
  std::string name_;
  const Topic* topic_ = nullptr;
  std::map<std::string, std::string> values_;  ///< What the topic held before the offset `read_up_to_`.
  std::int64_t read_up_to_ = 0;
  char side_ = 'a';
  std::optional<std::string> body_;  ///< As this object last wrote it.
  std::chrono::steady_clock::time_point body_written_;
};

}  // namespace spillway::kafka
