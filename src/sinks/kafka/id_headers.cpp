#include "sinks/kafka/id_headers.hpp"

namespace spillway::kafka {
namespace {

constexpr std::string_view name = "spillway-id";
/// Reports come a few batches at a time.
constexpr std::size_t most_spare = 8192;

}  // namespace

IdHeaders::IdHeaders() { spare_.reserve(most_spare); }

Handle<rd_kafka_headers_t> IdHeaders::make(std::string_view id) {
  Handle<rd_kafka_headers_t> list(nullptr, &rd_kafka_headers_destroy);
  if (id.empty()) return list;
  if (spare_.empty()) {
    list.reset(rd_kafka_headers_new(1));
  } else {
    list = std::move(spare_.back());
    spare_.pop_back();
    rd_kafka_header_remove(list.get(), name.data());
  }
  rd_kafka_header_add(list.get(), name.data(), std::ssize(name), id.data(), std::ssize(id));
  return list;
}

void IdHeaders::reclaim(const rd_kafka_message_t& delivered) noexcept {
  rd_kafka_headers_t* list = nullptr;
  if (spare_.size() == most_spare ||
      rd_kafka_message_detach_headers(const_cast<rd_kafka_message_t*>(&delivered), &list) != 0) {
    return;
  }
  Handle<rd_kafka_headers_t> owned(list, &rd_kafka_headers_destroy);
  if (rd_kafka_header_cnt(list) == 1) spare_.push_back(std::move(owned));  // an interceptor may have added its own
}

}  // namespace spillway::kafka
