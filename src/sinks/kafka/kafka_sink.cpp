#include <spillway/sinks/kafka.hpp>

#include <fmt/format.h>
#include <spillway/checkpoint_file.hpp>
#include <spillway/error.hpp>

#include "sinks/kafka/checkpoint_topic.hpp"
#include "sinks/kafka/publisher.hpp"

namespace spillway::kafka {
namespace {

Properties properties_for(const KafkaSinkOptions& options) {
  Properties properties = options.properties;
  if (!options.brokers.empty()) properties.emplace("bootstrap.servers", options.brokers);
  if (!properties.contains("bootstrap.servers") && !properties.contains("metadata.broker.list")) {
    throw Error(ErrorCode::invalid_option, "the Kafka sink needs brokers, such as localhost:9092");
  }
  for (const char* const name : {"bootstrap.servers", "metadata.broker.list"}) {
    // librdkafka would take a password for part of a host's name, and log it.
    if (properties.contains(name) && properties.at(name).find('@') != std::string::npos) {
      throw Error(ErrorCode::invalid_option, "brokers take no credentials; set the sasl.* properties");
    }
  }
  properties.insert({
      {"client.id", "spillway"},
      {"enable.idempotence", "true"},
      // Java's hash. Unlike `murmur2_random`, it keeps the records that have no key in order.
      {"partitioner", "murmur2"},
      // Or a checkpoint could wait 40 ms behind the last batch.
      {"socket.nagle.disable", "true"},
      // A tenth of the default, so that a batch is sent while it is still in the processor's cache.
      {"batch.num.messages", "1000"},
      // The stream cannot stop while we wait, and nothing is lost by starting over.
      {"message.timeout.ms", "15000"},
  });
  if (properties.contains("delivery.timeout.ms")) properties.erase("message.timeout.ms");  // Its other name.
  return properties;
}

class KafkaSink final : public Sink {
 public:
  KafkaSink(Stream& stream, KafkaSinkOptions options)
      : options_(std::move(options)),
        config_(properties_for(options_), stream.options().logger),
        source_(stream.options()) {
    if (options_.name.empty()) options_.name = stream.options().slot;
    if (!options_.topic_of) options_.topic_of = kafka_topic;
    if (!options_.checkpoint_file.empty()) file_.emplace(options_.checkpoint_file);
  }

  std::optional<Checkpoint> resume() override {
    producers();  // It takes a moment to get ready, which the stream's own start can hide.
    return file_ ? file_->load() : topic().load();
  }

  void write(Transaction& transaction) override {
    if (!publisher_) publisher_.emplace(options_, producers(), source_);
    publisher_->publish(transaction);
  }

  void flush(const Checkpoint& checkpoint) override {
    if (producers_) producers_->drain();
    file_ ? file_->store(checkpoint) : topic().store(checkpoint);
    source_.disconnect();
  }

  /// A new producer also gets past an error that was fatal to the idempotent one.
  void discard() noexcept override {
    publisher_.reset();
    topic_.reset();
    producers_.reset();
  }

 private:
  ProducerPool& producers() {
    return producers_ ? *producers_ : producers_.emplace(config_, options_.max_buffered_bytes);
  }

  CheckpointTopic& topic() {
    if (topic_) return *topic_;
    return topic_.emplace(config_, producers().first(), options_.topic_prefix + options_.checkpoint_topic,
                          options_.name);
  }

  KafkaSinkOptions options_;
  Config config_;
  Catalog source_;
  std::optional<CheckpointFile> file_;
  std::optional<ProducerPool> producers_;
  std::optional<CheckpointTopic> topic_;
  std::optional<Publisher> publisher_;
};

std::string escape(std::string_view name) {
  std::string escaped;
  for (const char c : name) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
    escaped += plain ? std::string(1, c) : fmt::format("-{:02x}", static_cast<unsigned char>(c));
  }
  return escaped;
}

}  // namespace
}  // namespace spillway::kafka

namespace spillway {

std::string kafka_topic(const TableName& table) {
  return kafka::escape(table.schema) + '.' + kafka::escape(table.name);
}

std::unique_ptr<Sink> make_kafka_sink(Stream& stream, KafkaSinkOptions options) {
  return std::make_unique<kafka::KafkaSink>(stream, std::move(options));
}

}  // namespace spillway
