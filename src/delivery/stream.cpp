#include <spillway/stream.hpp>

#include <condition_variable>

#include "delivery/options.hpp"
#include "delivery/runner.hpp"
#include "source/waiter.hpp"

namespace spillway {

using std::chrono::milliseconds;

class Stream::Impl {
 public:
  explicit Impl(Options options) : shared_(delivery::checked(std::move(options))) { shared_.caller_bell->ring(); }

  bool poll(Sink& sink, milliseconds timeout) {
    const std::unique_lock alone(polling_, std::try_to_lock);
    if (!alone) throw Error(ErrorCode::invalid_use, "run() or poll() was called while another call was under way");
    if (runner_ && &sink != sink_) {
      throw Error(ErrorCode::invalid_use, "a run with another sink is under way; stop() it, and poll() until it ends");
    }
    sink_ = &sink;
    try {
      if (!runner_) runner_.emplace(shared_, stop_, [this](Lsn position) { on_readable(position); });
      pollfd bell{fd(), POLLIN, 0};
      if (timeout > milliseconds::zero()) source::Waiter().wait({&bell, 1}, Clock::now() + bounded(timeout));
      shared_.caller_bell->clear();
      if (runner_->step(sink)) return true;
    } catch (...) {
      end_run(StreamState::halted);
      throw;
    }
    end_run(StreamState::stopped);
    return false;
  }

  [[nodiscard]] int fd() const noexcept { return shared_.caller_bell->fd(); }

  void stop() noexcept {
    stop_ = true;
    shared_.caller_bell->ring();
  }

  bool wait_for(Lsn position, milliseconds timeout) {
    std::unique_lock lock(readable_mutex_);
    if (readable_ >= position) return true;
    ++shared_.position_waiters;
    shared_.reader_bell.ring();
    const bool reached = readable_moved_.wait_for(lock, bounded(timeout), [&] { return readable_ >= position; });
    --shared_.position_waiters;
    return reached;
  }

  void request_snapshot(const std::vector<TableName>& tables) {
    const auto requested = shared_.requested_snapshots.lock();
    requested->insert(requested->end(), tables.begin(), tables.end());
    shared_.reader_bell.ring();
  }

  Stats stats() { return shared_.read_stats(); }
  [[nodiscard]] const Options& options() const noexcept { return shared_.options; }

 private:
  /// Like a mutex that is only ever tried, but a sink that calls back into `poll` may try it too.
  struct Flag {
    std::atomic<bool> set{false};
    bool try_lock() noexcept { return !set.exchange(true); }
    void unlock() noexcept { set = false; }
  };

  void on_readable(Lsn position) {
    const std::lock_guard lock(readable_mutex_);
    readable_ = position;
    readable_moved_.notify_all();
  }

  void end_run(StreamState state) {
    runner_.reset();
    stop_ = false;
    shared_.set_state(state);
    shared_.caller_bell->ring();  // for the first poll of the next run
  }

  delivery::Shared shared_;
  std::atomic<bool> stop_{false};
  Flag polling_;

  std::mutex readable_mutex_;
  std::condition_variable readable_moved_;
  Lsn readable_;

  std::optional<delivery::Runner> runner_;
  const Sink* sink_ = nullptr;  ///< Of the run under way.
};

Stream::Stream(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}

Stream::~Stream() = default;

void Stream::run(Sink& sink, const std::stop_token& stop_token) {
  const std::stop_callback on_stop(stop_token, [this] { stop(); });
  while (poll(sink, milliseconds::max())) {
  }
}

bool Stream::poll(Sink& sink, milliseconds timeout) { return impl_->poll(sink, timeout); }

int Stream::fd() const noexcept { return impl_->fd(); }

void Stream::stop() noexcept { impl_->stop(); }

bool Stream::wait_for(Lsn position, milliseconds timeout) { return impl_->wait_for(position, timeout); }

void Stream::request_snapshot(const std::vector<TableName>& tables) { impl_->request_snapshot(tables); }

Stats Stream::stats() const { return impl_->stats(); }

const Options& Stream::options() const noexcept { return impl_->options(); }

}  // namespace spillway
