// Runs librdkafka's mock cluster on loopback and prints its address. Once its input closes, it prints each topic with
// the number of records produced to it.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstdio>
#include <span>

#include <fmt/format.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

namespace {

constexpr int timeout_ms = 10'000;

void check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
}

std::int64_t records_in(rd_kafka_t* client, const rd_kafka_metadata_topic& topic) {
  std::int64_t records = 0;
  for (int partition = 0; partition < topic.partition_cnt; ++partition) {
    std::int64_t first = 0;
    std::int64_t end = 0;
    check(rd_kafka_query_watermark_offsets(client, topic.topic, partition, &first, &end, timeout_ms));
    records += end;
  }
  return records;
}

/// As a real broker does, or some answers would wait 40 ms. The mock does not tell its socket, so this tries them all.
void answer_without_delay() {
  const int on = 1;
  for (int socket = 0; socket < 64; ++socket) setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace

int main() {
  rd_kafka_conf_t* settings = rd_kafka_conf_new();
  rd_kafka_conf_set(settings, "test.mock.num.brokers", "1", nullptr, 0);
  rd_kafka_t* client = rd_kafka_new(RD_KAFKA_PRODUCER, settings, nullptr, 0);
  if (client == nullptr) check(RD_KAFKA_RESP_ERR__FAIL);
  answer_without_delay();
  fmt::print("{}\n", rd_kafka_mock_cluster_bootstraps(rd_kafka_handle_mock_cluster(client)));
  std::fflush(stdout);

  while (std::getchar() != EOF) {
  }

  const rd_kafka_metadata_t* cluster = nullptr;
  check(rd_kafka_metadata(client, /*all_topics=*/1, nullptr, &cluster, timeout_ms));
  for (const auto& topic : std::span(cluster->topics, static_cast<std::size_t>(cluster->topic_cnt))) {
    fmt::print("{} {}\n", topic.topic, records_in(client, topic));
  }
  rd_kafka_metadata_destroy(cluster);
  rd_kafka_destroy(client);
}
