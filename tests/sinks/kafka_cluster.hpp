#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

namespace spillway::test {

struct KafkaRecord {
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::string id;  ///< The header `spillway-id`.
  int partition = 0;
  std::size_t headers = 0;
  std::chrono::system_clock::time_point created_at;
};

/// Brokers for a test: librdkafka's built-in cluster on loopback, or those that `SPILLWAY_TEST_KAFKA` names.
class KafkaCluster {
 public:
  enum class Kind : std::uint8_t {
    any,
    built_in,  ///< For a test that injects faults.
  };

  explicit KafkaCluster(Kind kind);

  [[nodiscard]] const std::string& brokers() const noexcept { return brokers_; }
  /// Null for real brokers.
  [[nodiscard]] rd_kafka_mock_cluster_t* mock() const noexcept { return mock_.get(); }

  void create_topic(const std::string& topic, int partitions);
  /// All that a consumer finds, partition after partition.
  [[nodiscard]] std::vector<KafkaRecord> read(const std::string& topic, int partitions) const;

 private:
  using Client = std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)>;

  [[nodiscard]] Client connect(rd_kafka_type_t type) const;

  std::string brokers_;
  Client host_{nullptr, &rd_kafka_destroy};
  std::unique_ptr<rd_kafka_mock_cluster_t, decltype(&rd_kafka_mock_cluster_destroy)> mock_{
      nullptr, &rd_kafka_mock_cluster_destroy};
};

}  // namespace spillway::test
