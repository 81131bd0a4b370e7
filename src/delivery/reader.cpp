#include "delivery/reader.hpp"

#include <pthread.h>

#include <csignal>

#include "delivery/session.hpp"
#include "source/backlog.hpp"

namespace spillway::delivery {
namespace {

using namespace std::chrono_literals;

/// A thread starts with its parent's signal mask, and the application's signals are not for ours.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

Reader::Reader(Shared& shared, Channel& channel) : run_(shared, channel) {
  if (run_.options.max_spill_bytes > 0) {
    run_.spill_directory.sweep();
    if (run_.spill_directory.is_in_memory()) {
      shared.log.warn("{} is on tmpfs, so what is spilled still takes memory; set spill_dir to a directory on disk",
                      run_.spill_directory.path().string());
    }
  }
  const SignalsBlocked blocked;
  thread_ = std::thread(&Reader::run, this);
}

Reader::~Reader() {
  run_.channel.give(Channel::Order::finish);
  thread_.join();
}

void Reader::run() noexcept {
  pthread_setname_np(pthread_self(), "spillway");
  try {
    while (const Next delay = attempt()) {
      run_.channel.cut();
      back_off(*delay);
    }
    run_.channel.end(nullptr);
  } catch (...) {
    run_.channel.end(std::current_exception());
  }
}

Reader::Next Reader::attempt() {
  std::optional<Session> session(run_);
  try {
    const bool is_over = session->stream() == Session::Outcome::reached_until;
    // Whatever has become of a walsender that is to be replaced, the next one meets it in its turn.
    is_over ? session->close() : try_to_close(*session);
    if (session->left_wal_behind()) release_wal();
    return is_over ? Next() : 0ms;
  } catch (const Interrupted&) {
    try_to_close(*session);
    run_.shared.set_state(StreamState::backing_off);
    return run_.channel.take_restart();
  } catch (const Setback& setback) {
    session.reset();
    return after(setback);
  } catch (const Error& error) {
    if (error.sqlstate() == "22P05" && !std::exchange(run_.transcoding, true)) {
      run_.shared.log.warn("the database holds a character that Unicode lacks; such characters will read U+FFFD");
      return 0ms;
    }
    halt(*session);
    throw;
  }
}

Reader::Next Reader::after(const Setback& setback) {
  const Instant now = Clock::now();
  const Next delay = run_.retry.delay_after(setback.outlook(), now);
  if (!delay) throw Error(setback.code(), setback.message(), setback.sqlstate());
  if (setback.message() != last_warning_ || now - last_warned_at_ >= 1min) {
    run_.shared.log.warn("{}; will connect again", setback.message());
    last_warning_ = setback.message();
    last_warned_at_ = now;
  }
  run_.shared.set_state(setback.code() == ErrorCode::slot_in_use ? StreamState::waiting_for_slot
                                                                 : StreamState::backing_off);
  return delay;
}

void Reader::halt(Session& session) {
  try {
    session.settle();
  } catch (const Interrupted&) {
    run_.shared.log.debug("the sink was stopped before it had all that came before the failure");
  } catch (const Error& error) {
    run_.shared.log.debug("while halting: {}", error.what());
  }
  try_to_close(session);
}

void Reader::try_to_close(Session& session) {
  try {
    session.close();
  } catch (const Error& error) {
    run_.shared.log.info("the last acknowledgement may not have reached the server: {}", error.what());
  }
}

void Reader::release_wal() {
  Uplink idle(run_.shared, run_.channel);
  try {
    source::Connector connector(run_.options, idle);
    source::release_wal(connector, run_.options.slot);
  } catch (const Error& error) {
    run_.shared.log.info("the slot retains WAL until a walsender has read it: {}", error.what());
  }
}

void Reader::back_off(std::chrono::milliseconds delay) {
  Uplink idle(run_.shared, run_.channel);
  try {
    for (const Instant deadline = Clock::now() + delay; Clock::now() < deadline;) idle.wait({}, deadline);
  } catch (const Interrupted&) {
    return;  // the next session hears the order too, before it connects
  }
}

}  // namespace spillway::delivery
