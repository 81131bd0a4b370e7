#include "delivery/uplink.hpp"

#include <algorithm>

#include "model/setback.hpp"

namespace spillway::delivery {

using namespace std::chrono_literals;

void Uplink::attach(source::Replication& replication) noexcept {
  replication_ = &replication;
  attached_at_ = Clock::now();
  next_heartbeat_ = attached_at_ + heartbeat_interval();
}

void Uplink::wait(std::span<pollfd> sockets, Instant deadline) {
  tend(Clock::now());
  watched_.assign(sockets.begin(), sockets.end());
  watched_.push_back({shared_.reader_bell.fd(), POLLIN, 0});
  Waiter::wait(watched_, std::min(deadline, replication_ != nullptr ? next_heartbeat_ : never));
  if (watched_.back().revents != 0) shared_.reader_bell.clear();
  std::copy_n(watched_.begin(), sockets.size(), sockets.begin());
}

void Uplink::tend(Instant now) {
  if (!closing_ && channel_.order() != Channel::Order::carry_on) throw Interrupted();
  if (replication_ == nullptr) return;
  const Lsn durable = channel_.durable();
  const bool heartbeat_is_due = now >= next_heartbeat_;
  if (durable <= acknowledged_ && !heartbeat_is_due) return;
  acknowledged_ = std::max(acknowledged_, durable);
  if (!has_started()) first_acknowledged_ = acknowledged_;
  // The answer to a heartbeat shows that the link is alive: an idle server says nothing by itself.
  replication_->send_status(std::max(server_position_, acknowledged_), acknowledged_,
                            heartbeat_is_due ? source::Reply::wanted : source::Reply::unwanted);
  if (heartbeat_is_due) next_heartbeat_ = now + heartbeat_interval();
}

void Uplink::await_sink(const std::function<bool()>& ready) {
  const Instant limit = replication_ != nullptr ? Clock::now() + shared_.options.max_stall : never;
  while (!ready()) {
    const Instant now = Clock::now();
    if (now >= limit) {
      throw Setback(Outlook::passing, ErrorCode::sink_failed,
                    "the sink has been stalled for max_stall, so the connection is closed until it returns");
    }
    wait({}, std::min(limit, now + 1s));  // `ready` may have chores of its own
  }
}

progress::ResumePoint Uplink::ask(Channel::Question question) {
  channel_.ask(question);
  std::optional<progress::ResumePoint> answer;
  await_sink([&] { return (answer = channel_.take_answer()).has_value(); });
  return std::move(*answer);
}

void Uplink::on_keepalive(const source::Packet& keepalive) {
  server_position_ = std::max(server_position_, keepalive.wal_end);
  if (!keepalive.reply_requested) return;
  const progress::Status status = progress::reply_to_keepalive(keepalive.wal_end, acknowledged_);
  replication_->send_status(status.write, status.flush, source::Reply::unwanted);
}

bool Uplink::close() {
  closing_ = true;
  while (channel_.order() == Channel::Order::hold) wait({}, never);
  if (replication_ == nullptr) return false;
  tend(Clock::now());
  if (std::exchange(replication_, nullptr)->close(Clock::now() + 3s)) return true;
  shared_.log.warn("the server has not confirmed the last acknowledgement, so it may send some transactions again");
  return false;
}

std::chrono::milliseconds Uplink::heartbeat_interval() const noexcept {
  return std::clamp<std::chrono::milliseconds>(replication_->timeout() / 4, 1ms, 10s);
}

}  // namespace spillway::delivery
