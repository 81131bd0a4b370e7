#include "delivery/runner.hpp"

namespace spillway::delivery {

Runner::Runner(Shared& shared, const std::atomic<bool>& stop, std::function<void(Lsn)> on_readable)
    : shared_(shared),
      stop_(stop),
      channel_(*shared.caller_bell, shared.reader_bell),
      dispatcher_(shared.options.batch, shared.sink_counters,
                  {.on_ack = [bell = shared.caller_bell] { bell->ring(); },
                   .on_flushed = [this](const Checkpoint& checkpoint) { on_flushed(checkpoint); },
                   .on_readable = std::move(on_readable)}),
      reader_(shared, channel_) {}

bool Runner::step(Sink& sink) {
  try {
    if (advance(sink)) return true;
  } catch (const RetryLater& retry) {
    dispatcher_.discard(sink);
    const auto delay = bounded(retry.delay());
    shared_.log.warn("the sink asks for a retry in {} ms: {}", delay.count(), retry.what());
    if (!stop_ && !channel_.has_ended()) {
      channel_.give(Channel::Order::restart, delay);
      return true;
    }
  } catch (...) {
    dispatcher_.discard(sink);
    throw;
  }
  if (channel_.has_ended() && channel_.failure()) std::rethrow_exception(channel_.failure());
  return false;
}

bool Runner::advance(Sink& sink) {
  const bool reader_has_ended = channel_.has_ended();
  if (!deliver(sink)) {
    shared_.caller_bell->ring();
    return true;
  }
  dispatcher_.flush(sink);
  channel_.made_room();
  if (stop_ || reader_has_ended) return wind_down(sink);
  answer_question(sink);
  return true;
}

bool Runner::deliver(Sink& sink) {
  while (!stop_) {
    if (channel_.is_cut()) dispatcher_.drop_batch();
    if (dispatcher_.has_batch()) {
      const bool flushed = dispatcher_.write_next(sink);
      channel_.made_room();
      if (flushed) return false;
    } else if (std::optional<Channel::Work> work = channel_.receive(); !work) {
      break;
    } else if (const auto* start = std::get_if<Dispatcher::Start>(&*work)) {
      dispatcher_.begin(sink, *start);
    } else {
      dispatcher_.load(std::get<std::unique_ptr<assembly::Batch>>(std::move(*work)));
    }
  }
  return true;
}

void Runner::answer_question(Sink& sink) {
  const Channel::Question question = channel_.question();
  if (question == Channel::Question::none || !dispatcher_.is_settled()) return;
  const std::optional<Checkpoint> stored = question == Channel::Question::resume_point ? sink.resume() : std::nullopt;
  channel_.answer(question, {.checkpoint = stored ? stored : last_flushed_, .is_stored = stored.has_value()});
}

bool Runner::wind_down(Sink& sink) {
  if (dispatcher_.is_settled()) return false;
  if (!stop_deadline_) {
    stop_deadline_ = Clock::now() + shared_.options.stop_timeout;
    shared_.caller_bell->ring_at(*stop_deadline_);
    channel_.give(Channel::Order::hold);
    dispatcher_.drop_batch();
  }
  if (Clock::now() < *stop_deadline_) return true;
  shared_.log.warn("giving up deferred transactions after stop_timeout; they will be delivered again");
  dispatcher_.discard(sink);
  return false;
}

void Runner::on_flushed(const Checkpoint& checkpoint) {
  last_flushed_ = checkpoint;
  shared_.stats.lock()->durable = checkpoint.position();
  channel_.set_durable(checkpoint.position());
}

}  // namespace spillway::delivery
