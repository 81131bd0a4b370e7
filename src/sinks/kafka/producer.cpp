#include "sinks/kafka/producer.hpp"

#include <bit>
#include <ctime>
#include <tuple>

#include <fmt/format.h>
#include <spillway/error.hpp>

namespace spillway::kafka {
namespace {

using namespace std::chrono_literals;

/// About what librdkafka allocates for a record beside its key and value. Its own limit counts values alone.
constexpr std::size_t record_overhead = 400;
constexpr std::uint64_t records_per_poll = 1024;

/// Since 1970, to a few milliseconds. The exact clock, which librdkafka would read, takes a twentieth of a record's
/// time.
std::chrono::milliseconds coarse_now() noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::floor<std::chrono::milliseconds>(now.tv_nsec * 1ns);
}

}  // namespace

Producer::Producer(const Config& config) : Client(config, RD_KAFKA_PRODUCER, with_reports(config.copy())) {}

// Records hold on to their topics, so they go first.
Producer::~Producer() {
  rd_kafka_purge(handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(handle(), 0);
}

Handle<rd_kafka_conf_t> Producer::with_reports(Handle<rd_kafka_conf_t> conf) {
  Config::set(*conf, {{"delivery.report.only.error", "false"}});
  rd_kafka_conf_set_dr_msg_cb(conf.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
    static_cast<Producer*>(static_cast<Client*>(opaque))->report(*message);
  });
  return conf;
}

const Topic& Producer::open(const std::string& topic, std::string subject) {
  return topics_.try_emplace(topic, Topic{*this, Client::topic(topic), std::move(subject)}).first->second;
}

void Producer::send(const Topic& topic, const Record& record) {
  const std::string_view key = record.key.value_or(std::string_view());
  const std::string_view value = record.value.value_or(std::string_view());
  if (++sent_ % records_per_poll == 0) poll(0ms);

  Handle<rd_kafka_headers_t> headers = headers_.make(record.id);
  // The position travels in the place of a pointer, so that a record costs no allocation of ours.
  void* const position = std::bit_cast<void*>(static_cast<std::uintptr_t>(record.position.value()));
  while (true) {
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        handle(), RD_KAFKA_VTYPE_RKT, topic.handle.get(), RD_KAFKA_VTYPE_PARTITION, record.partition,
        RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, key.data(), key.size(), RD_KAFKA_VTYPE_VALUE,
        value.data(), value.size(), RD_KAFKA_VTYPE_OPAQUE, position, RD_KAFKA_VTYPE_TIMESTAMP, coarse_now().count(),
        RD_KAFKA_VTYPE_HEADERS, headers.get(), RD_KAFKA_VTYPE_END);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    poll(0ms);  // An earlier failure may be the cause of this one.
    if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL || buffered_bytes_ == 0) {
      fail_record({error, rd_kafka_topic_name(topic.handle.get()), record.position, key.size() + value.size()});
    }
    poll(100ms);
  }
  std::ignore = headers.release();  // now the record's
  buffered_bytes_ += key.size() + value.size() + record_overhead;
}

// `rd_kafka_flush` cuts the lingering short, but its result says only that the queue is empty, failures included.
void Producer::drain() {
  while (buffered_bytes_ > 0) {
    rd_kafka_flush(handle(), 100);
    poll(0ms);
  }
}

void Producer::report(const rd_kafka_message_t& message) {
  headers_.reclaim(message);
  buffered_bytes_ -= message.key_len + message.len + record_overhead;
  if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR || failure_) return;
  failure_ = {message.err, rd_kafka_topic_name(message.rkt), Lsn(reinterpret_cast<std::uintptr_t>(message._private)),
              message.key_len + message.len};
}

void Producer::poll(std::chrono::milliseconds wait) {
  rd_kafka_poll(handle(), static_cast<int>(wait.count()));
  if (failure_) fail_record(*failure_);
}

void Producer::fail_record(const Failure& failure) {
  const Topic& topic = topics_.at(failure.topic);
  // librdkafka gives a missing topic longer to appear than we give a record.
  if (failure.error == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT) check_not_refused(*topic.handle);
  const std::string record =
      fmt::format("a record of {} at {} to the topic {}", topic.subject, failure.position.to_string(), failure.topic);
  switch (failure.error) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR__QUEUE_FULL:
      throw Error(ErrorCode::record_too_large,
                  fmt::format("cannot send {}: with {} bytes it, or its batch, is too large. Raise the property "
                              "message.max.bytes and the topic's max.message.bytes",
                              record, failure.size));
    default: fail(failure.error, "send " + record);
  }
}

}  // namespace spillway::kafka
