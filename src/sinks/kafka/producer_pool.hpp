#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "sinks/kafka/producer.hpp"

namespace spillway::kafka {

/// Shares topics out among producers, within one limit on memory. For each request, librdkafka looks through all the
/// partitions that a producer has on that broker, which with thousands of them is nearly all of its work.
///
/// A topic stays with its producer, so its records stay in order.
class ProducerPool {
 public:
  /// `config` must outlive the pool.
  ProducerPool(const Config& config, std::uint64_t max_buffered_bytes);

  /// The one that is always there.
  [[nodiscard]] Producer& first() noexcept { return producers_.front(); }

  /// Valid as long as the pool.
  [[nodiscard]] const Topic& open(const std::string& topic, std::string subject);

  /// Copies the record, after waiting for room.
  void send(const Topic& topic, const Record& record);
  /// Returns once the brokers have confirmed all that was sent.
  void drain();

 private:
  [[nodiscard]] std::uint64_t buffered_bytes() const noexcept;

  const Config& config_;
  std::uint64_t max_buffered_bytes_;
  std::deque<Producer> producers_;
  std::map<std::string, const Topic*> topics_;
};

}  // namespace spillway::kafka
