#pragma once

#include <array>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <spillway/catalog.hpp>
#include <spillway/sinks/kafka.hpp>

#include "sinks/kafka/producer_pool.hpp"

namespace spillway::kafka {

/// Turns changes into records. All three arguments must outlive it.
class Publisher {
 public:
  Publisher(const KafkaSinkOptions& options, ProducerPool& producers, Catalog& source);

  void publish(Transaction& transaction);

 private:
  struct Route {
    std::shared_ptr<const Relation> relation;
    const Topic* topic = nullptr;
    std::vector<std::uint16_t> key;  ///< Its columns.
  };

  void publish(const Transaction& transaction, const Change& change);
  const Route& route_of(const Relation& relation);
  void publish_row(const Transaction& transaction, const Change& change);
  void publish_move(const Transaction& transaction, const Change& change, const Route& route);
  void send_change(const Transaction& transaction, const Change& change, const Route& route, const std::string& key);
  void send_to_all_partitions(const Relation& relation);
  void send(const Topic& topic, Record record);
  void encode_key(std::string& out, const Route& route, const Row& row);

  const KafkaSinkOptions& options_;
  ProducerPool& producers_;
  Catalog& source_;
  JsonEncoder json_;
  std::unordered_map<RelationId, Route> routes_;
  const Route* last_route_ = nullptr;
  Lsn position_;
  // Buffers for the change in hand.
  std::array<char, Lsn::longest_text + 1 + std::numeric_limits<std::uint64_t>::digits10 + 1> id_text_{};
  std::string_view id_;
  std::string key_;
  std::string old_key_;
  std::string value_;
  std::vector<Cell> cells_;
};

}  // namespace spillway::kafka
