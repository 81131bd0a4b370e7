#include "sinks/kafka/producer_pool.hpp"

#include <algorithm>

namespace spillway::kafka {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t topics_per_turn = 32;
/// Each has a thread and a connection for each broker.
constexpr std::size_t most_producers = 8;

bool holds_less(const Producer& a, const Producer& b) noexcept { return a.buffered_bytes() < b.buffered_bytes(); }

}  // namespace

ProducerPool::ProducerPool(const Config& config, std::uint64_t max_buffered_bytes)
    : config_(config), max_buffered_bytes_(max_buffered_bytes) {
  producers_.emplace_back(config_);
}

const Topic& ProducerPool::open(const std::string& topic, std::string subject) {
  if (const auto known = topics_.find(topic); known != topics_.end()) return *known->second;
  const std::size_t turn = topics_.size() / topics_per_turn % most_producers;
  if (turn == producers_.size()) producers_.emplace_back(config_);
  return *topics_.emplace(topic, &producers_[turn].open(topic, std::move(subject))).first->second;
}

void ProducerPool::send(const Topic& topic, const Record& record) {
  while (buffered_bytes() > max_buffered_bytes_) {
    std::max_element(producers_.begin(), producers_.end(), holds_less)->poll(100ms);
    for (Producer& producer : producers_) producer.poll(0ms);
  }
  topic.producer.send(topic, record);
}

void ProducerPool::drain() {
  for (Producer& producer : producers_) producer.drain();
}

std::uint64_t ProducerPool::buffered_bytes() const noexcept {
  std::uint64_t bytes = 0;
  for (const Producer& producer : producers_) bytes += producer.buffered_bytes();
  return bytes;
}

}  // namespace spillway::kafka
