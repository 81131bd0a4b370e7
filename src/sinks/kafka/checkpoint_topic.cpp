#include "sinks/kafka/checkpoint_topic.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <spillway/error.hpp>

namespace spillway::kafka {
namespace {

/// Someone else may have made the topic, with a retention time in place of compaction.
constexpr std::chrono::minutes body_lifetime{10};

std::string reading(const std::string& topic) { return "read the checkpoint from the topic " + topic; }

/// Reads partition 0 of a topic, outside any consumer group.
class Reader final : public Client {
 public:
  explicit Reader(const Config& config) : Client(config, RD_KAFKA_CONSUMER, for_reading(config.copy())) {}

  /// Notes the last value of each key that starts with `prefix`, from offset `first` up to but not including `end`.
  void read(const std::string& name, std::int64_t first, std::int64_t end, std::string_view prefix,
            std::map<std::string, std::string>& values) {
    const Handle<rd_kafka_topic_t> source = topic(name);
    static_cast<void>(count_partitions(*source));  // A fetch that finds no leader known backs off for half a second.
    if (rd_kafka_consume_start(source.get(), 0, first) != 0) fail(rd_kafka_last_error(), reading(name));
    const Handle<rd_kafka_topic_t> stopper(source.get(), [](rd_kafka_topic_t* t) { rd_kafka_consume_stop(t, 0); });

    for (std::int64_t next = first; next < end;) {
      const Handle<rd_kafka_message_t> record(rd_kafka_consume(source.get(), 0, timeout_ms()),
                                              &rd_kafka_message_destroy);
      const rd_kafka_resp_err_t error = record ? record->err : rd_kafka_last_error();
      if (error == RD_KAFKA_RESP_ERR__PARTITION_EOF) return;
      if (!record || error != RD_KAFKA_RESP_ERR_NO_ERROR) fail(error, reading(name));
      const std::string_view key(static_cast<const char*>(record->key), record->key_len);
      if (key.starts_with(prefix)) {
        values[std::string(key)] = std::string_view(static_cast<const char*>(record->payload), record->len);
      }
      next = record->offset + 1;
    }
  }

 private:
  static Handle<rd_kafka_conf_t> for_reading(Handle<rd_kafka_conf_t> conf) {
    Config::set(*conf, {{"enable.partition.eof", "true"},
                        {"enable.auto.commit", "false"},
                        {"enable.auto.offset.store", "false"},
                        {"auto.offset.reset", "earliest"},
                        {"fetch.wait.max.ms", "10"},
                        {"queued.max.messages.kbytes", "4096"}});
    return conf;
  }
};

}  // namespace

CheckpointTopic::CheckpointTopic(const Config& config, Producer& producer, const std::string& topic, std::string name)
    : config_(config), producer_(producer), name_(std::move(name)) {
  // Before anything asks about the topic, which may have the broker create it with its defaults.
  create(topic);
  topic_ = &producer_.open(topic, "the checkpoint");
  static_cast<void>(producer_.count_partitions(*topic_->handle));
}

void CheckpointTopic::create(const std::string& topic) {
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t error = rd_kafka_metadata(producer_.handle(), 1, nullptr, &answer, producer_.timeout_ms());
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) producer_.fail(error, "reach the brokers");
  const Handle<const rd_kafka_metadata_t> cluster(answer, &rd_kafka_metadata_destroy);
  const auto is_ours = [&](const rd_kafka_metadata_topic& known) { return known.topic == topic; };
  if (std::any_of(cluster->topics, cluster->topics + cluster->topic_cnt, is_ours)) return;
  // librdkafka would wait for a controller to appear, and its built-in cluster never has one.
  const std::int32_t controller = rd_kafka_controllerid(producer_.handle(), producer_.timeout_ms());
  const auto is_controller = [&](const rd_kafka_metadata_broker& broker) { return broker.id == controller; };
  if (std::none_of(cluster->brokers, cluster->brokers + cluster->broker_cnt, is_controller)) return;

  constexpr int brokers_default = -1;
  std::array<char, 256> complaint{};
  const Handle<rd_kafka_NewTopic_t> wanted(
      rd_kafka_NewTopic_new(topic.c_str(), 1, brokers_default, complaint.data(), complaint.size()),
      &rd_kafka_NewTopic_destroy);
  if (!wanted) throw Error(ErrorCode::invalid_option, fmt::format("the checkpoint topic: {}", complaint.data()));
  rd_kafka_NewTopic_set_config(wanted.get(), "cleanup.policy", "compact");
  // Compaction spares the newest segment, and `load` reads it all.
  rd_kafka_NewTopic_set_config(wanted.get(), "segment.bytes", "8388608");

  // The reply does not matter: only whether the topic is there afterwards, by this request or the broker's own doing.
  const Handle<rd_kafka_queue_t> replies(rd_kafka_queue_new(producer_.handle()), &rd_kafka_queue_destroy);
  rd_kafka_NewTopic_t* request = wanted.get();
  rd_kafka_CreateTopics(producer_.handle(), &request, 1, nullptr, replies.get());
  rd_kafka_event_destroy(rd_kafka_queue_poll(replies.get(), producer_.timeout_ms()));
}

std::optional<Checkpoint> CheckpointTopic::load() {
  const std::string topic = rd_kafka_topic_name(topic_->handle.get());
  std::int64_t first = 0;
  std::int64_t end = 0;
  const rd_kafka_resp_err_t error =
      rd_kafka_query_watermark_offsets(producer_.handle(), topic.c_str(), 0, &first, &end, producer_.timeout_ms());
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) producer_.fail(error, reading(topic));
  if (end != read_up_to_) {
    values_.clear();
    if (first < end) Reader(config_).read(topic, first, end, name_, values_);
    read_up_to_ = end;
  }

  const std::string& head = values_[name_];
  body_.reset();
  if (head.empty()) return std::nullopt;
  side_ = head[0];
  return Checkpoint::parse(head.substr(1) + values_[body_key(side_)]);
}

void CheckpointTopic::store(const Checkpoint& checkpoint) {
  const auto now = std::chrono::steady_clock::now();
  if (body_ != checkpoint.body() || now - body_written_ > body_lifetime) {
    side_ = side_ == 'a' ? 'b' : 'a';
    body_ = checkpoint.body();
    body_written_ = now;
    write(body_key(side_), *body_, checkpoint.position());
  }
  write(name_, side_ + checkpoint.head(), checkpoint.position());
}

void CheckpointTopic::write(const std::string& key, const std::string& value, Lsn position) {
  producer_.send(*topic_, {.key = key, .value = value, .position = position, .partition = 0});
  producer_.drain();
}

}  // namespace spillway::kafka
