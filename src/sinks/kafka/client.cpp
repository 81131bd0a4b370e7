#include "sinks/kafka/client.hpp"

#include <array>

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spillway/error.hpp>

namespace spillway::kafka {
namespace {

using Complaint = std::array<char, 512>;

/// What no amount of waiting mends.
bool is_permanent(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INVALID_REQUIRED_ACKS:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT: return true;
    default: return false;
  }
}

}  // namespace

Config::Config(const Properties& properties, std::shared_ptr<spdlog::logger> logger)
    : conf_(rd_kafka_conf_new(), &rd_kafka_conf_destroy), logger_(std::move(logger)) {
  set(*conf_, properties);
  std::array<char, 32> timeout{};
  std::size_t size = timeout.size();
  rd_kafka_conf_get(conf_.get(), "message.timeout.ms", timeout.data(), &size);
  // To librdkafka, 0 is for ever. Our own requests are simply made again.
  const int milliseconds = std::atoi(timeout.data());
  timeout_ = std::chrono::milliseconds(milliseconds > 0 ? milliseconds : 60'000);
}

void Config::set(rd_kafka_conf_t& conf, const Properties& properties) {
  for (const auto& [name, value] : properties) {
    Complaint complaint{};
    if (rd_kafka_conf_set(&conf, name.c_str(), value.c_str(), complaint.data(), complaint.size()) != RD_KAFKA_CONF_OK) {
      throw Error(ErrorCode::invalid_option, fmt::format("librdkafka rejects a property: {}", complaint.data()));
    }
  }
}

Client::Client(const Config& config, rd_kafka_type_t type, Handle<rd_kafka_conf_t> conf) : config_(config) {
  rd_kafka_conf_set_opaque(conf.get(), this);
  // It repeats itself at every attempt to connect, and all that matters reaches `fail`.
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t* kafka, int, const char*, const char* line) {
    if (const void* client = rd_kafka_opaque(kafka)) {
      static_cast<const Client*>(client)->config_.logger().debug("kafka: {}", line);
    }
  });
  rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int error, const char* reason, void* opaque) {
    if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) return;
    static_cast<Client*>(opaque)->last_trouble_ = reason;
    static_cast<Client*>(opaque)->rejected_ = error == RD_KAFKA_RESP_ERR__AUTHENTICATION;
  });
  Complaint complaint{};
  handle_.reset(rd_kafka_new(type, conf.get(), complaint.data(), complaint.size()));
  if (!handle_) {
    throw Error(ErrorCode::invalid_option, fmt::format("librdkafka rejects the properties: {}", complaint.data()));
  }
  static_cast<void>(conf.release());  // It is the instance's now.
}

Handle<rd_kafka_topic_t> Client::topic(const std::string& name) const {
  constexpr std::size_t longest_name = 249;
  if (name.empty() || name.size() > longest_name) {
    throw Error(ErrorCode::sink_failed,
                fmt::format("Kafka's topics have 1 to {} characters, unlike \"{}\"; set topic_of", longest_name, name));
  }
  Handle<rd_kafka_topic_t> topic(rd_kafka_topic_new(handle(), name.c_str(), nullptr), &rd_kafka_topic_destroy);
  if (topic) return topic;
  throw Error(ErrorCode::invalid_option, fmt::format("librdkafka rejects the properties for the topic {}: {}", name,
                                                     rd_kafka_err2str(rd_kafka_last_error())));
}

Client::TopicState Client::look_up(rd_kafka_topic_t& topic, std::chrono::milliseconds timeout) const {
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t error = rd_kafka_metadata(handle(), 0, &topic, &answer, static_cast<int>(timeout.count()));
  const Handle<const rd_kafka_metadata_t> metadata(answer, &rd_kafka_metadata_destroy);
  if (!metadata || metadata->topic_cnt != 1) return {error, 0};
  return {metadata->topics[0].err, metadata->topics[0].partition_cnt};
}

void Client::check_not_refused(rd_kafka_topic_t& topic) {
  if (!is_permanent(look_up(topic, std::chrono::seconds(1)).error)) return;
  static_cast<void>(count_partitions(topic));  // throws, unless the broker is only now creating it
}

int Client::count_partitions(rd_kafka_topic_t& topic) {
  const auto deadline = std::chrono::steady_clock::now() + config_.timeout();
  while (true) {
    const auto [error, partitions] = look_up(topic, config_.timeout());
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR && partitions > 0) return partitions;
    const bool hopeless = is_permanent(error) && error != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (hopeless || std::chrono::steady_clock::now() >= deadline) {
      fail(error, fmt::format("look up the topic {}", rd_kafka_topic_name(&topic)));
    }
    rd_kafka_poll(handle(), 100);
  }
}

void Client::fail(rd_kafka_resp_err_t error, std::string_view attempt) {
  rd_kafka_poll(handle(), 0);
  if (error == RD_KAFKA_RESP_ERR__FATAL) error = rd_kafka_fatal_error(handle(), nullptr, 0);
  std::string message = fmt::format("cannot {}: {}", attempt, rd_kafka_err2str(error));
  if (is_permanent(error)) {
    throw Error(ErrorCode::sink_failed,
                message + ". Check that the topic exists and that its settings and ACLs allow this");
  }
  if (!last_trouble_.empty()) message += fmt::format(" ({})", last_trouble_);
  if (rejected_) throw Error(ErrorCode::authentication_failed, message + ". Check the sasl.* properties");
  throw RetryLater(std::chrono::seconds(1), std::move(message));
}

}  // namespace spillway::kafka
