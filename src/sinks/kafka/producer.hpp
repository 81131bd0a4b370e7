#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <spillway/lsn.hpp>

#include "sinks/kafka/client.hpp"
#include "sinks/kafka/id_headers.hpp"

namespace spillway::kafka {

struct Record {
  std::optional<std::string_view> key{};
  std::optional<std::string_view> value{};
  std::string_view id{};                           ///< For the header `spillway-id`, unless it is empty.
  Lsn position{};                                  ///< For an error's message.
  std::int32_t partition = RD_KAFKA_PARTITION_UA;  ///< By default, the key's.
};

class Producer;

struct Topic {
  Producer& producer;
  Handle<rd_kafka_topic_t> handle;
  std::string subject;  ///< What its records are of, for an error's message.
};

/// Sends records and minds their delivery reports. Once any call has thrown, it is fit only to be destroyed, which
/// abandons what is unconfirmed.
class Producer final : public Client {
 public:
  explicit Producer(const Config& config);
  ~Producer();

  /// Valid as long as the producer.
  [[nodiscard]] const Topic& open(const std::string& topic, std::string subject);

  /// Copies the record.
  void send(const Topic& topic, const Record& record);
  /// Returns once the brokers have confirmed all that was sent.
  void drain();
  /// Takes the delivery reports that have come, or waits this long for one.
  void poll(std::chrono::milliseconds wait);

  /// The memory that unconfirmed records take.
  [[nodiscard]] std::uint64_t buffered_bytes() const noexcept { return buffered_bytes_; }

 private:
  struct Failure {
    rd_kafka_resp_err_t error;
    std::string topic;
    Lsn position;
    std::size_t size;
  };

  static Handle<rd_kafka_conf_t> with_reports(Handle<rd_kafka_conf_t> conf);
  void report(const rd_kafka_message_t& message);
  [[noreturn]] void fail_record(const Failure& failure);

  std::uint64_t buffered_bytes_ = 0;
  std::uint64_t sent_ = 0;
  std::optional<Failure> failure_;  ///< The first.
  IdHeaders headers_;
  std::map<std::string, Topic> topics_;
};

}  // namespace spillway::kafka
