#include "sinks/kafka_cluster.hpp"

#include <cstdlib>
#include <stdexcept>

#include "sinks/kafka/client.hpp"
#include "support/wait.hpp"

namespace spillway::test {
namespace {

using kafka::Handle;

constexpr int patience_ms = std::chrono::milliseconds(patience).count();

void check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
}

std::optional<std::string> text_of(const void* bytes, std::size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string(static_cast<const char*>(bytes), size);
}

KafkaRecord record_of(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const void* id = nullptr;
  std::size_t id_size = 0;
  if (rd_kafka_message_headers(&message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    rd_kafka_header_get_last(headers, "spillway-id", &id, &id_size);
  }
  return {
      text_of(message.key, message.key_len),
      text_of(message.payload, message.len),
      text_of(id, id_size).value_or(""),
      message.partition,
      headers == nullptr ? 0 : rd_kafka_header_cnt(headers),
      std::chrono::system_clock::time_point(std::chrono::milliseconds(rd_kafka_message_timestamp(&message, nullptr)))};
}

}  // namespace

KafkaCluster::KafkaCluster(Kind kind) {
  if (const char* real = std::getenv("SPILLWAY_TEST_KAFKA"); real != nullptr && kind == Kind::any) {
    brokers_ = real;
    return;
  }
  host_ = connect(RD_KAFKA_PRODUCER);
  mock_.reset(rd_kafka_mock_cluster_new(host_.get(), 1));
  brokers_ = rd_kafka_mock_cluster_bootstraps(mock());
}

void KafkaCluster::create_topic(const std::string& topic, int partitions) {
  if (mock_) return check(rd_kafka_mock_topic_create(mock(), topic.c_str(), partitions, 1));
  const Client admin = connect(RD_KAFKA_PRODUCER);
  const Handle<rd_kafka_queue_t> replies(rd_kafka_queue_new(admin.get()), &rd_kafka_queue_destroy);
  rd_kafka_NewTopic_t* request = rd_kafka_NewTopic_new(topic.c_str(), partitions, -1, nullptr, 0);
  rd_kafka_CreateTopics(admin.get(), &request, 1, nullptr, replies.get());
  rd_kafka_NewTopic_destroy(request);
  const Handle<rd_kafka_event_t> reply(rd_kafka_queue_poll(replies.get(), -1), &rd_kafka_event_destroy);
  check(rd_kafka_event_error(reply.get()));
}

std::vector<KafkaRecord> KafkaCluster::read(const std::string& topic, int partitions) const {
  const Client consumer = connect(RD_KAFKA_CONSUMER);
  const Handle<rd_kafka_topic_t> source(rd_kafka_topic_new(consumer.get(), topic.c_str(), nullptr),
                                        &rd_kafka_topic_destroy);
  for (int n = 0; n < partitions; ++n) rd_kafka_consume_start(source.get(), n, RD_KAFKA_OFFSET_BEGINNING);
  std::vector<KafkaRecord> records;
  for (int n = 0; n < partitions; ++n) {
    while (true) {
      const Handle<rd_kafka_message_t> message(rd_kafka_consume(source.get(), n, patience_ms),
                                               &rd_kafka_message_destroy);
      check(message ? RD_KAFKA_RESP_ERR_NO_ERROR : rd_kafka_last_error());
      if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) break;
      check(message->err);
      records.push_back(record_of(*message));
    }
    rd_kafka_consume_stop(source.get(), n);
  }
  return records;
}

KafkaCluster::Client KafkaCluster::connect(rd_kafka_type_t type) const {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  kafka::Config::set(*conf, {{"bootstrap.servers", brokers_},
                             {"log_level", "2"},
                             {"enable.partition.eof", "true"},
                             {"fetch.wait.max.ms", "5"}});
  return {rd_kafka_new(type, conf, nullptr, 0), &rd_kafka_destroy};
}

}  // namespace spillway::test
