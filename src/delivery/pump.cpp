#include "delivery/pump.hpp"

#include <thread>

#include <spdlog/logger.h>

#include "source/failures.hpp"
#include "source/server.hpp"
#include "source/slots.hpp"

namespace spillway::delivery {
namespace {

using namespace std::chrono_literals;
using assembly::Admission;
using source::Packet;

constexpr std::size_t bytes_between_chores = 64 * KiB;
/// While behind. Waking the sink more often would only take the processor from a server on the same machine.
constexpr auto hand_over_interval = 2ms;
/// A fetch sends 8 kB at a time, and waking for each costs both sides more than the bytes do.
constexpr auto fetch_pause = 100us;
constexpr auto watch_interval = 2s;

assembly::WindowLimits limits_of(const Options& options) noexcept {
  return {.memory = options.max_inflight_lag,
          .disk = options.max_spill_bytes,
          .protection = options.encrypt_spill ? spill::Protection::encryption : spill::Protection::checksum};
}

}  // namespace

Pump::Pump(Run& run, Uplink& uplink, source::Replication& replication, source::Connector& connector,
           source::SideConnection& side, const Server& server, const Checkpoint& start)
    : run_(run),
      uplink_(uplink),
      replication_(replication),
      side_(side),
      server_(server),
      lookups_(side, uplink, run.shared.log),
      window_(limits_of(run.options), run.shared.gauges, run.spill_directory),
      assembler_(window_, lookups_, start.position()),
      dropped_tables_(start.tables()->tables()),
      pacer_(source::link_of(replication.socket())),
      shortcut_(run, replication, connector, side, assembler_, server) {}

Pump::Stop Pump::stream_to(std::optional<Lsn> barrier, Instant deadline) {
  run_.shared.set_state(StreamState::streaming);
  assembler_.set_barrier(barrier);
  assembler_.reach(server_position_);
  last_heard_ = Clock::now();
  while (true) {
    Drained drained = drain(barrier);
    const Instant now = Clock::now();
    if (held_.kind == Packet::Kind::none && shortcut_.tend(now, barrier, pacer_.flow(lag()))) drained = Drained::partly;
    const bool needs_review = held_.kind != Packet::Kind::none && !assembler_.at_barrier();
    if (needs_review || !run_.shared.requested_snapshots.lock()->empty()) return Stop::review;
    if (assembler_.at_barrier() || now >= deadline) {
      hand_over();
      return assembler_.at_barrier() ? Stop::barrier : Stop::deadline;
    }

    assembly::Outbox& outbox = assembler_.outbox();
    if (now >= idle_position_due()) {
      outbox.post_position();
      last_idle_position_ = now;
    }
    dropped_tables_.sweep(assembler_, side_);
    const auto pause = pause_after(drained);
    const bool caught_up = drained != Drained::partly && pause == 0us;
    if (caught_up || now >= next_hand_over_) {
      hand_over();
      next_hand_over_ = now + hand_over_interval;
    } else if (drained == Drained::partly) {
      send(outbox.take_full());
    }
    uplink_.tend(now);
    side_.close_if_expired(now);
    if (run_.shared.stats_are_read) watch_server(now);
    if (caught_up) rest(now, deadline);
    std::this_thread::sleep_for(pause);
  }
}

Pump::Drained Pump::drain(std::optional<Lsn> barrier) {
  if (held_.kind != Packet::Kind::none && !accept(held_)) return Drained::partly;
  held_ = {};
  std::size_t bytes = 0;
  Drained drained = Drained::partly;
  while (bytes < bytes_between_chores && held_.kind == Packet::Kind::none && !assembler_.at_barrier()) {
    const Packet packet = shortcut_.replaces_walsender() ? shortcut_.next() : replication_.next();
    if (packet.kind == Packet::Kind::none) {
      drained = bytes == 0 ? Drained::was_empty : Drained::wholly;
      break;
    }
    bytes += sizeof packet + packet.message.size();
    last_sent_at_ = packet.sent_at;
    if (packet.kind == Packet::Kind::keepalive) {
      assembler_.reach(server_position_ = packet.wal_end);
      uplink_.on_keepalive(packet);
      pacer_.on_keepalive();
    } else {
      pacer_.on_message(packet.message.size());
      if (!accept(packet)) {
        held_ = packet;
      } else if (barrier && packet.wal_end >= *barrier) {
        assembler_.reach(*barrier);  // or we would sit through the whole of a later, streamed transaction
      }
    }
  }
  if (bytes > 0 || shortcut_.replaces_walsender()) last_heard_ = Clock::now();
  return drained;
}

std::chrono::microseconds Pump::pause_after(Drained drained) noexcept {
  if (drained == Drained::partly) return 0us;
  if (shortcut_.replaces_walsender()) return drained == Drained::wholly ? fetch_pause : 0us;
  return run_.options.paced_reading ? pacer_.pause(lag()) : 0us;
}

bool Pump::accept(const Packet& packet) {
  Admission admission = assembler_.accept(packet.message, packet.sent_at);
  if (admission == Admission::after_the_sink || admission == Admission::without_streaming) {
    admit([&] { return admission = assembler_.accept(packet.message, packet.sent_at); });
  }
  return admission == Admission::accepted;
}

void Pump::admit(const std::function<Admission()>& attempt) {
  Admission admission = attempt();
  if (admission == Admission::after_the_sink) {
    await_room([&] { return (admission = attempt()) != Admission::after_the_sink; });
  }
  if (admission == Admission::without_streaming) {
    run_.streaming = false;
    throw Setback(Outlook::passing, ErrorCode::connection_failed,
                  "an open transaction has outgrown the window, or its savepoints cannot be checked. From now on "
                  "transactions are received only once they have committed");
  }
}

void Pump::await_room(const std::function<bool()>& try_again) {
  hand_over();
  shortcut_.on_window_full();
  run_.channel.set_wants_room(true);
  const StreamState state = std::exchange(run_.shared.stats.lock()->state, StreamState::paused);
  const Instant since = Clock::now();
  Instant counted = since;
  uplink_.await_sink([&] {
    const Instant now = Clock::now();
    run_.shared.stats.lock()->time_paused += std::chrono::duration_cast<std::chrono::microseconds>(now - counted);
    counted = now;
    side_.close_if_expired(now);
    // A server that is shutting down says so behind all that we have yet to read. It also turns new queries away.
    if (now - since > 100ms) watch_server(now);
    return try_again();
  });
  run_.channel.set_wants_room(false);
  run_.shared.set_state(state);
}

void Pump::rest(Instant now, Instant deadline) {
  assembler_.rest();
  const Instant silence_limit = last_heard_ + run_.silence_allowance * replication_.timeout();
  if (now >= silence_limit) {
    run_.silence_allowance = std::min(2 * run_.silence_allowance, 1024);
    source::throw_link_lost("the server has been silent for wal_sender_timeout");
  }
  // While the sink is busy, an idle position has to wait for it.
  const Instant look_again =
      assembler_.outbox().is_position_news() ? std::min(idle_position_due(), now + 100ms) : never;
  pollfd sockets[] = {{shortcut_.replaces_walsender() ? -1 : replication_.socket(), POLLIN, 0},
                      {shortcut_.socket(), POLLIN, 0}};
  uplink_.wait(sockets, std::min({deadline, silence_limit, look_again, side_.expiry(), shortcut_.deadline(),
                                  run_.shared.stats_are_read ? next_watch_ : never}));
}

Instant Pump::idle_position_due() const noexcept {
  if (!assembler_.outbox().is_position_news() || run_.shared.gauges.batches.used() > 0) return never;
  return last_idle_position_ + (run_.shared.position_waiters > 0 ? 0ms : run_.options.idle_flush_interval);
}

void Pump::settle() {
  if (assembler_.outbox().is_position_news()) assembler_.outbox().post_position();
  hand_over();
  uplink_.ask(Channel::Question::settled);
}

std::vector<TableName> Pump::requests() { return *run_.shared.requested_snapshots.lock(); }

void Pump::drop_requests(std::size_t count) {
  const auto requested = run_.shared.requested_snapshots.lock();
  requested->erase(requested->begin(), requested->begin() + static_cast<std::ptrdiff_t>(count));
}

void Pump::report(const SnapshotStats& stats) {
  const auto all = run_.shared.stats.lock();
  all->snapshot = stats;
  if (stats.tables_done < stats.tables) all->state = StreamState::snapshotting;
}

void Pump::send(assembly::Batches batches) {
  run_.shared.stats.lock()->received = assembler_.outbox().position();
  // A checkpoint must not place positions of a promoted standby on its old timeline.
  if (server_.is_standby && !batches.empty() && source::current_timeline(side_) != server_.identity.timeline) {
    throw Setback(Outlook::passing, ErrorCode::connection_failed, "the standby has moved to a new timeline");
  }
  run_.channel.send(std::move(batches));
}

void Pump::watch_server(Instant now) {
  if (now < next_watch_) return;
  next_watch_ = now + watch_interval;
  try {
    const SlotInfo slot = source::find_slot(side_, run_.options.slot).value_or(SlotInfo());
    const auto stats = run_.shared.stats.lock();
    stats->retained_wal_bytes = slot.retained_wal_bytes;
    stats->server_end = source::wal_end_of(slot);
  } catch (const Error& error) {
    if (error.sqlstate().starts_with("57P")) throw;
    run_.shared.log.debug("cannot read the slot's figures: {}", error.what());  // no reason to end a working stream
    next_watch_ = Clock::now() + 1min;
  }
}

}  // namespace spillway::delivery
