#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <librdkafka/rdkafka.h>

namespace spdlog {
class logger;
}

namespace spillway::kafka {

using Properties = std::map<std::string, std::string>;

template <typename T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

/// What every client of one sink is made from.
class Config {
 public:
  /// Throws `invalid_option`.
  Config(const Properties& properties, std::shared_ptr<spdlog::logger> logger);

  /// A copy to add to.
  [[nodiscard]] Handle<rd_kafka_conf_t> copy() const {
    return {rd_kafka_conf_dup(conf_.get()), &rd_kafka_conf_destroy};
  }
  static void set(rd_kafka_conf_t& conf, const Properties& properties);

  [[nodiscard]] spdlog::logger& logger() const noexcept { return *logger_; }
  /// How long to wait for the brokers before starting over: `message.timeout.ms`.
  [[nodiscard]] std::chrono::milliseconds timeout() const noexcept { return timeout_; }

 private:
  Handle<rd_kafka_conf_t> conf_;
  std::shared_ptr<spdlog::logger> logger_;
  std::chrono::milliseconds timeout_;
};

/// A librdkafka instance, and the reading of its errors.
class Client {
 public:
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  [[nodiscard]] rd_kafka_t* handle() const noexcept { return handle_.get(); }
  [[nodiscard]] int timeout_ms() const noexcept { return static_cast<int>(config_.timeout().count()); }

  /// Must not outlive the client.
  [[nodiscard]] Handle<rd_kafka_topic_t> topic(const std::string& name) const;
  /// Waits for a topic that the broker is creating.
  [[nodiscard]] int count_partitions(rd_kafka_topic_t& topic);
  /// Throws if a broker says that the topic is missing or forbidden, and keeps to that. Waits little for no answer.
  void check_not_refused(rd_kafka_topic_t& topic);

  /// Throws `RetryLater` if the error may pass, and else `sink_failed`.
  [[noreturn]] void fail(rd_kafka_resp_err_t error, std::string_view attempt);

 protected:
  /// `conf` comes from `config`, which must outlive the client. Its callbacks get this object as their `opaque`.
  Client(const Config& config, rd_kafka_type_t type, Handle<rd_kafka_conf_t> conf);
  ~Client() = default;

 private:
  struct TopicState {
    rd_kafka_resp_err_t error;
    int partitions;
  };

  [[nodiscard]] TopicState look_up(rd_kafka_topic_t& topic, std::chrono::milliseconds timeout) const;

  const Config& config_;
  std::string last_trouble_;
  bool rejected_ = false;  ///< The last trouble was with our credentials.
  Handle<rd_kafka_t> handle_{nullptr, &rd_kafka_destroy};
};

}  // namespace spillway::kafka
