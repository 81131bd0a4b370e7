#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include <spillway/json.hpp>
#include <spillway/sink.hpp>
#include <spillway/size.hpp>
#include <spillway/stream.hpp>

namespace spillway {

/// docs/mirrors.md says more about each.
struct KafkaSinkOptions {
  /// `host:port`, with commas between several.
  std::string brokers{};
  /// Any librdkafka properties. They override the sink's own.
  std::map<std::string, std::string> properties{};

  /// Goes before each topic's name as it is, so end it with a dot.
  std::string topic_prefix{};
  /// The rest of a table's topic. By default, `kafka_topic`.
  std::function<std::string(const TableName&)> topic_of{};

  JsonOptions json{};
  /// Follow each delete with a record that has its key and no value, so that compaction can drop the key.
  bool tombstones = true;

  /// Keep the checkpoint in this file, and not in a topic.
  std::filesystem::path checkpoint_file{};
  /// Created as a compacted topic if it is missing. `topic_prefix` goes before it.
  std::string checkpoint_topic = "spillway-checkpoints";
  /// Tells this stream's checkpoint from others in the same topic. By default, the slot's name.
  std::string name{};

  /// Memory for records that the brokers have not yet confirmed.
  std::uint64_t max_buffered_bytes = 16 * MiB;
};

/// `schema.table`, with each byte that is not a letter, digit or underscore as a hyphen and two hex digits.
[[nodiscard]] std::string kafka_topic(const TableName& table);

/// A sink that publishes each change at least once, to a topic for each table. It is for `stream` alone, which must
/// outlive it. Throws `invalid_option`, and connects only when run. Link `spillway::kafka`.
[[nodiscard]] std::unique_ptr<Sink> make_kafka_sink(Stream& stream, KafkaSinkOptions options);

}  // namespace spillway
