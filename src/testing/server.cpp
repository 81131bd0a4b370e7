#include <algorithm>
#include <condition_variable>
#include <functional>
#include <mutex>

#include <spillway/error.hpp>
#include <spillway/testing.hpp>

#include "delivery/dispatcher.hpp"
#include "pgoutput/encoder.hpp"
#include "progress/resume.hpp"
#include "testing/connection.hpp"
#include "testing/memory_storage.hpp"
#include "testing/rows.hpp"

namespace spillway::testing {
namespace {

using namespace std::chrono_literals;

constexpr Lsn first_position(0x100'0000);

/// Rung by an `Ack`, which may outlive the server.
class Doorbell {
 public:
  void ring() {
    const std::lock_guard lock(mutex_);
    rung_ = true;
    changed_.notify_one();
  }

  bool wait(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, bounded(timeout), [&] { return rung_; });
    return std::exchange(rung_, false);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

}  // namespace

class ScriptedServer::Impl {
 public:
  explicit Impl(const ServerOptions& options) : options_(options) {}

  /// Of the next record. Records are a fixed distance and a second apart, so every run gives the same.
  [[nodiscard]] Transaction::Header next_header() const noexcept {
    const auto n = static_cast<std::uint32_t>(log_.size());
    return {Xid{1000 + n}, Lsn(wal_end().value() + 0x80), Lsn(wal_end().value() + 0x100),
            std::chrono::sys_days(2024y / 1 / 1) + std::chrono::seconds(n)};
  }

  Lsn append(Record record) { return log_.emplace_back(std::move(record)).header.end_lsn; }

  void poll(Sink& sink) {
    attempt(sink, [&] {
      deliver(sink);
      dispatcher_->flush(sink);
    });
  }

  void run(Sink& sink) {
    attempt(sink, [&] {
      deliver(sink);
      for (dispatcher_->flush(sink); !dispatcher_->is_settled(); dispatcher_->flush(sink)) {
        if (doorbell_->wait(options_.ack_timeout)) continue;
        throw Error(ErrorCode::sink_failed,
                    "a deferred transaction is still unanswered; to answer Acks by hand, use poll");
      }
    });
    disconnect();
  }

  void crash_before_flush(Sink& sink) {
    attempt(sink, [&] {
      const Crash crash(*this);  // also before a retry, which must not count on flushes that the sink never got
      CallbackSink never_flushed([&](Transaction& transaction) { sink.write(transaction); });
      deliver(never_flushed);
    });
    sink.discard();
  }

  void crash_after_flush(Sink& sink) {
    const Crash crash(*this);
    run(sink);
  }

  MemoryStorage storage;
  Lsn acknowledged = first_position;
  std::size_t retries = 0;

 private:
  /// When this goes, so does all that the process knew, and the server has heard nothing since it was made.
  class Crash {
   public:
    explicit Crash(Impl& server) noexcept : server_(server), acknowledged_(server.acknowledged) {}
    ~Crash() {
      server_.disconnect();
      server_.last_flushed_.reset();
      server_.acknowledged = acknowledged_;
    }

   private:
    Impl& server_;
    Lsn acknowledged_;
  };

  [[nodiscard]] Lsn wal_end() const noexcept { return log_.empty() ? first_position : log_.back().header.end_lsn; }

  /// Does `work` on a connection, and treats its failure as a stream does.
  void attempt(Sink& sink, const std::function<void()>& work) {
    for (std::size_t failures = 0;; ++failures, ++retries) {
      try {
        if (!connection_) connect(sink);
        return work();
      } catch (const RetryLater&) {
        abandon(sink);
        if (failures == options_.max_retries) throw;
      } catch (...) {
        abandon(sink);
        throw;
      }
    }
  }

  void connect(Sink& sink) {
    const std::optional<Checkpoint> stored = sink.resume();
    const Server server{.identity = {1, 1, "scripted", "scripted"}, .wal_end = wal_end()};
    const SlotInfo slot{.name = server.identity.slot, .confirmed_flush_lsn = acknowledged};
    const Checkpoint start =
        progress::starting_point(stored ? stored : last_flushed_, slot, server, progress::Gap::refuse);

    const auto unsent = [&](const Record& record) { return record.header.end_lsn > acknowledged; };
    next_record_ = static_cast<std::size_t>(std::find_if(log_.begin(), log_.end(), unsent) - log_.begin());
    connection_.emplace(gauges_, storage, start.position());

    delivery::Dispatcher::Hooks hooks;
    hooks.on_ack = [doorbell = doorbell_] { doorbell->ring(); };
    hooks.on_flushed = [this](const Checkpoint& checkpoint) {
      last_flushed_ = checkpoint;
      acknowledged = checkpoint.position();
    };
    dispatcher_.emplace(options_.batch, counters_, std::move(hooks));
    dispatcher_->begin(sink, {.checkpoint = start, .is_stored = stored == start});
  }

  void deliver(Sink& sink) {
    while (next_record_ < log_.size()) {
      for (auto& batch : connection_->receive(log_[next_record_++])) {
        dispatcher_->load(std::move(batch));
        while (dispatcher_->has_batch()) dispatcher_->write_next(sink);
      }
    }
  }

  void abandon(Sink& sink) noexcept {
    sink.discard();
    disconnect();
  }

  void disconnect() noexcept {
    dispatcher_.reset();
    connection_.reset();
  }

  ServerOptions options_;
  std::vector<Record> log_;
  std::size_t next_record_ = 0;
  std::optional<Checkpoint> last_flushed_;
  std::shared_ptr<Doorbell> doorbell_ = std::make_shared<Doorbell>();
  assembly::Gauges gauges_;
  delivery::SinkCounters counters_;
  std::optional<Connection> connection_;
  std::optional<delivery::Dispatcher> dispatcher_;
};

ScriptedServer::ScriptedServer(const ServerOptions& options) : impl_(std::make_unique<Impl>(options)) {}
ScriptedServer::ScriptedServer(ScriptedServer&&) noexcept = default;
ScriptedServer& ScriptedServer::operator=(ScriptedServer&&) noexcept = default;
ScriptedServer::~ScriptedServer() = default;

Lsn ScriptedServer::commit(const Script& script) {
  using pgoutput::encode;
  const Transaction::Header header = impl_->next_header();
  std::vector messages{encode(pgoutput::Begin{header.commit_lsn, header.commit_time, header.xid})};
  if (!script.origin_.empty()) messages.push_back(encode(pgoutput::Origin{.name = script.origin_}));
  messages.insert(messages.end(), script.messages_.begin(), script.messages_.end());
  messages.push_back(encode(pgoutput::Commit{header.commit_lsn, header.end_lsn, header.commit_time}));
  return impl_->append({header, std::move(messages), script.tables_, script.spill_});
}

Lsn ScriptedServer::emit_message(std::string_view prefix, std::string_view content) {
  const Transaction::Header header = impl_->next_header();
  const pgoutput::LogicalMessage message{.lsn = header.end_lsn, .message = {prefix, content, false}};
  return impl_->append({header, {pgoutput::encode(message)}});
}

Lsn ScriptedServer::snapshot(const Table& table, const std::vector<Values>& rows) {
  Record record{.header = impl_->next_header(), .tables = {table}};
  record.header.xid = Xid::none;
  record.header.snapshot = true;
  for (const Values& row : rows) record.messages.push_back(copy_line(table.relation(), row));
  return impl_->append(std::move(record));
}

void ScriptedServer::run(Sink& sink) { impl_->run(sink); }
void ScriptedServer::poll(Sink& sink) { impl_->poll(sink); }
void ScriptedServer::crash_before_flush(Sink& sink) { impl_->crash_before_flush(sink); }
void ScriptedServer::crash_after_flush(Sink& sink) { impl_->crash_after_flush(sink); }
void ScriptedServer::damage_next_spill() noexcept { impl_->storage.damage_next(); }
Lsn ScriptedServer::acknowledged() const noexcept { return impl_->acknowledged; }
std::size_t ScriptedServer::retries() const noexcept { return impl_->retries; }

}  // namespace spillway::testing
