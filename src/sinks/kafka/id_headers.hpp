#pragma once

#include <string_view>
#include <vector>

#include "sinks/kafka/client.hpp"

namespace spillway::kafka {

/// Makes the header `spillway-id`, in the lists of delivered records: a new list takes half of a record's allocations.
class IdHeaders {
 public:
  IdHeaders();

  /// Null if `id` is empty.
  [[nodiscard]] Handle<rd_kafka_headers_t> make(std::string_view id);

  /// Takes the list of a record that librdkafka is about to destroy.
  void reclaim(const rd_kafka_message_t& delivered) noexcept;

 private:
  std::vector<Handle<rd_kafka_headers_t>> spare_;
};

}  // namespace spillway::kafka
