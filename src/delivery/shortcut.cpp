#include "delivery/shortcut.hpp"

#include "source/backlog.hpp"

namespace spillway::delivery {
namespace {

using namespace std::chrono_literals;

constexpr auto look_interval = 1s;

/// A fetch is a query, and holds back vacuum for as long as it lasts. It has no heartbeat either, so only this shows
/// that its link is dead.
std::chrono::milliseconds lifetime_of_a_fetch(const source::Replication& walsender) noexcept {
  return std::min<std::chrono::milliseconds>(4 * walsender.timeout(), 1min);
}

}  // namespace

Shortcut::Shortcut(Run& run, const source::Replication& walsender, source::Connector& connector,
                   source::SideConnection& side, assembly::Assembler& assembler, const Server& server)
    : run_(run),
      walsender_(walsender),
      connector_(connector),
      side_(side),
      assembler_(assembler),
      link_(source::link_of(walsender.socket())),
      // A fetch could not tell that a standby has changed its timeline.
      policy_(server.is_standby || run.transcoding ? 0 : run.options.max_bulk_bytes),
      backlog_{.wal_end = server.wal_end},
      holders_{walsender.pid()} {}

source::Packet Shortcut::next() {
  try {
    return current_ ? current_->next() : source::Packet();
  } catch (const Error& error) {
    give_up(error.what());
    throw Ended();
  }
}

bool Shortcut::tend(Instant now, std::optional<Lsn> barrier, Flow flow) {
  const bool had_fetch = upcoming_ != nullptr;
  try {
    if (!is_taken_ && !upcoming_) consider(now, barrier, flow);
    if (current_ && current_->is_done()) finish_current();
    if (now >= deadline()) give_up("it takes too long");
    if (upcoming_ && !current_ && upcoming_->is_ready()) {
      switch_to_upcoming();
      return true;
    }
  } catch (const Error& error) {
    give_up(error.what());
  }
  if (is_taken_ && !current_ && !upcoming_ && !assembler_.at_barrier()) throw Ended();
  return had_fetch && !upcoming_;
}

void Shortcut::on_window_full() {
  if (upcoming_ && !is_taken_) give_up("the sink is slower than the walsender");
}

void Shortcut::close() try {
  current_.reset();
  upcoming_.reset();
  if (holders_.size() > 1) source::await_release(side_, holders_);
} catch (const Error& error) {
  run_.shared.log.debug("cannot tell whether the last fetch is gone: {}", error.what());
}

int Shortcut::socket() const noexcept {
  const auto& oldest = current_ ? current_ : upcoming_;
  return oldest ? oldest->socket() : -1;
}

Instant Shortcut::deadline() const noexcept {
  const auto& oldest = current_ ? current_ : upcoming_;
  return oldest ? oldest->expiry() : never;
}

void Shortcut::consider(Instant now, std::optional<Lsn> barrier, Flow flow) {
  // Any other barrier is a snapshot's, which a new walsender would undo.
  if (now < next_look_ || flow.bytes == 0 || barrier != run_.end()) return;
  reader_ = {assembler_.outbox().position(), barrier, flow, assembler_.streamed_bytes(), assembler_.decoded_to()};
  reader_.wants_pieces = reader_.position >= run_.no_pieces_before;
  reader_.is_distant = link_ == source::Link::distant;
  const bool sink_keeps_up =
      run_.shared.gauges.batches.used() == 0 || run_.shared.gauges.memory.used() < run_.options.max_inflight_lag / 2;
  if (!sink_keeps_up || reader_.position < run_.no_bulk_before || !policy_.is_promising(reader_, backlog_.wal_end)) {
    return;
  }
  next_look_ = now + look_interval;
  backlog_ = backlog_of(run_.options.slot, assembler_.streamed_xids());
  const std::optional<Stretch> first = policy_.first(reader_, backlog_);
  // An open transaction will come again whole, and a piece soon. On a distant link, the window that reading opens would
  // let a walsender go on sending long after we have turned away.
  walsender_helps_ = !reader_.is_distant && reader_.open_bytes == 0 && first && !first->is_piece;
  launch(run_.options.slot, first);
}

void Shortcut::launch(const std::string& slot, const std::optional<Stretch>& stretch) {
  if (!stretch) return;
  run_.shared.log.debug("fetching from {} to {} in bulk", stretch->from.to_string(), stretch->to.to_string());
  try {
    upcoming_ = std::make_unique<source::Fetch>(connector_.connect(), slot, *stretch, walsender_.request(),
                                                lifetime_of_a_fetch(walsender_));
    if (holders_.size() == 3) holders_.erase(holders_.begin() + 1);
    holders_.push_back(upcoming_->pid());
  } catch (const Error& error) {
    abstain(error.what());
  }
}

void Shortcut::switch_to_upcoming() {
  const Backlog fetched = backlog_of(upcoming_->slot());
  const std::optional<Stretch> next = policy_.next(reader_, fetched);
  if (!is_taken_ && !next && assembler_.decoded_to() >= fetched.confirmed) {
    return give_up("the walsender was faster");
  }
  current_ = std::move(upcoming_);
  current_end_ = fetched.confirmed;
  left_wal_behind_ = fetched.restart > backlog_.restart;
  is_taken_ = true;
  assembler_.start_over();
  ++run_.shared.stats.lock()->bulk_fetches;
  launch(current_->slot(), next);
}

void Shortcut::finish_current() {
  // Where a piece was too short, a whole stretch may do.
  const Ban ban = current_->stretch().is_piece ? Ban::pieces : Ban::bulk;
  const bool is_last = reader_.until && current_end_ >= *reader_.until;
  if (!is_last && progress::BulkPolicy::was_wasted(current_->flow().bytes, assembler_.streamed_bytes())) {
    // The position stays put: a walsender that starts inside a transaction puts its beginning on the server's disk.
    return give_up("a transaction is too large for it", ban);
  }
  if (upcoming_ && policy_.is_a_trickle(current_->flow().bytes)) {
    // It may lie inside a transaction that the server holds back, which every further fetch would decode again.
    return give_up("it brings next to nothing", ban);
  }
  assembler_.reach(current_end_);
  reader_.flow = current_->flow();
  current_.reset();
}

void Shortcut::abstain(std::string_view reason, Ban ban) {
  run_.shared.log.info("not catching up in bulk: {}", reason);
  Lsn& until = ban == Ban::pieces ? run_.no_pieces_before : run_.no_bulk_before;
  until = Lsn(assembler_.outbox().position().value() + policy_.leg());
}

void Shortcut::give_up(std::string_view reason, Ban ban) {
  abstain(reason, ban);
  current_.reset();
  upcoming_.reset();
}

Backlog Shortcut::backlog_of(const std::string& slot, std::span<const Xid> must_be_over) {
  return source::find_backlog(side_, {.held_slot = run_.options.slot,
                                      .holder = walsender_.pid(),
                                      .slot = slot,
                                      .file_limit = policy_.file_limit(reader_),
                                      .extra_retention = policy_.leg(),
                                      .must_be_over = must_be_over});
}

}  // namespace spillway::delivery
