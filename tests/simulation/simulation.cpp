// Plays the parts of both of a stream's threads, a step at a time in random order.

#include "simulation/simulation.hpp"

#include <deque>

#include <spillway/error.hpp>

#include "assembly/assembler.hpp"
#include "delivery/dispatcher.hpp"
#include "progress/resume.hpp"
#include "simulation/memory_storage.hpp"
#include "simulation/model_sink.hpp"
#include "simulation/walsender.hpp"

namespace spillway::simulation {
namespace {

using assembly::Admission;
using assembly::WindowLimits;
using test::MemoryStorage;

WindowLimits choose_limits(World& world) {
  const std::uint64_t memory = world.between(4 * KiB, world.one_in(4) ? 48 * KiB : 8 * KiB);
  return {.memory = memory,
          .disk = world.one_in(5) ? 0 : world.below(memory * (world.one_in(2) ? 2 : 20)),
          .files = world.between(1, 4),
          .protection = spill::Protection{world.one_in(8)}};
}

/// Whether the transaction fits for certain: with its bookkeeping, the overhead of blocks, and the room that may be
/// left over in memory and on disk because neither a block nor a change is ever split.
bool surely_fits(const History& history, const Work& work, const WindowLimits& limits) {
  const std::uint64_t block = limits.memory / 16;
  std::uint64_t bytes = 0;
  std::uint64_t largest = block;
  std::uint64_t bookkeeping = KiB;
  std::array<std::optional<std::size_t>, table_count> versions{};
  for (const std::size_t index : work.changes) {
    const Record& change = history.wal[index];
    bytes += change.most_size();
    largest = std::max<std::uint64_t>(largest, change.most_size());
    for (const Table& table : change.tables) {
      if (std::exchange(versions[table.index], table.version) != table.version) bookkeeping += 800;
    }
  }
  const std::uint64_t overhead = bytes / 8 + 80 * std::min(work.changes.size(), 2 * bytes / block + 4);
  return bookkeeping + block < limits.memory &&
         bytes + overhead + bookkeeping + 2 * largest <= limits.memory + limits.disk;
}

class ModelCatalog final : public assembly::Catalog {
 public:
  ModelCatalog(World& world, const History& history) : world_(world), history_(history) {}

  std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid> subxids) override {
    has_failed = world_.strikes(failure_);
    if (has_failed) return std::nullopt;
    std::vector<Xid> found(subxids.begin(), subxids.end());
    std::erase_if(found, [&](Xid xid) { return !history_.rolled_back.contains(xid); });
    if (!found.empty()) world_.note("a lost abort");
    return found;
  }

  std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn) override {
    std::vector<Column> columns = relation->columns();
    columns.back().type = std::make_shared<Type>(Type{.id = Table::user_type, .kind = Type::Kind::enumeration});
    return std::make_shared<Relation>(relation->id(), relation->schema(), relation->name(), relation->identity(),
                                      std::move(columns));
  }

  bool has_failed = false;

 private:
  World& world_;
  const History& history_;
  Odds failure_ = world_.odds(2, 20);
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, Tally& tally) : world_(seed, tally) {
    storage_.interfere = [this](MemoryStorage::Operation operation, std::string& content) {
      if (world_.strikes(disk_fault_)) damage(operation, content);
    };
    start_run();
  }

  void run() {
    for (std::uint64_t left = world_.below(2000); left > 0 && !is_done(); --left) step();
    world_.ease_faults();
    for (std::uint64_t left = 200'000; !is_done(); --left) {
      require(left > 0, "without faults, all is delivered and acknowledged");
      step();
    }
    require(sink_.durable() == history_.expected.size(), "in the end the sink has every transaction");
    if (counters_.spilled_transactions > 0) world_.note("a transaction replayed from disk");
    disconnect();
    dispatcher_.reset();
    require_empty_window();
  }

 private:
  struct Connection {
    Connection(Simulation& simulation, Lsn sent_from, Lsn start)
        : window(simulation.limits_, simulation.gauges_, simulation.storage_),
          catalog(simulation.world_, simulation.history_),
          assembler(window, catalog, start),
          walsender(std::in_place, simulation.world_, simulation.history_, sent_from, simulation.streaming_) {}

    assembly::Window window;
    ModelCatalog catalog;
    assembly::Assembler assembler;
    std::optional<Walsender> walsender;
    std::optional<Lsn> barrier;
    std::optional<ErrorCode> halt;
    bool is_settling = false;  ///< At a barrier or a halt, it waits until the sink has all that came before.
  };

  [[nodiscard]] bool is_done() const { return slot_.confirmed_flush_lsn == history_.end(); }

  void step() {
    if (world_.strikes(disconnection_)) disconnect();
    if (world_.strikes(crash_)) end_run();
    if (world_.strikes(server_crash_)) crash_server();
    if (world_.one_in(3)) sink_.answer_an_ack();
    if (world_.below(8) >= reader_share_) {
      serve_sink();
    } else if (connection_ && !connection_->is_settling) {
      if (world_.strikes(fetch_)) fetch();
      read();
    }
    check_window();
  }

  // The reader's thread

  void connect() {
    require_empty_window();
    const std::optional<Checkpoint> stored = sink_.resume();
    const Checkpoint start =
        progress::starting_point(stored ? stored : last_flushed_, slot_, server_, progress::Gap::refuse);
    sink_.expect_from(start);
    // Another instance may have worked between the request and the second look at the checkpoint.
    const Lsn sent_from = world_.one_in(3) ? slot_.confirmed_flush_lsn : start.position();
    if (history_.count_before(sent_from) < sink_.written()) world_.note("a duplicate from the server");
    durable_ = Lsn();
    connection_.emplace(*this, sent_from, start.position());
    choose_barrier();
    dispatcher_->begin(sink_, {.checkpoint = start, .is_stored = stored && start == *stored});
  }

  void disconnect() {
    connection_.reset();
    queue_.clear();
    dispatcher_->drop_batch();
  }

  void read() {
    assembly::Assembler& assembler = connection_->assembler;
    Admission admission = Admission::accepted;
    try {
      for (auto left = world_.between(1, 12); left > 0 && admission == Admission::accepted; --left) {
        if (!assembler.at_barrier()) admission = offer_packet();
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::spill_exhausted) require_injected(error);
      connection_->halt = error.code();
    }
    if (admission == Admission::without_streaming) return give_up_streaming();
    if (admission == Admission::after_the_sink) {
      require(gauges_.batches.used() > 0, "the reader waits only while the sink has work");
      world_.note("backpressure");
    }

    assembly::Outbox& outbox = assembler.outbox();
    connection_->is_settling = connection_->halt || assembler.at_barrier();
    const bool is_idle = world_.one_in(3);
    if (outbox.is_position_news() && (connection_->is_settling || (is_idle && gauges_.batches.used() == 0))) {
      outbox.post_position();
    }
    for (auto& batch : is_idle || connection_->is_settling || admission != Admission::accepted ? outbox.take_all()
                                                                                               : outbox.take_full()) {
      queue_.push_back(std::move(batch));
    }
    if (is_idle && !connection_->halt) assembler.rest();
    if (world_.one_in(3)) acknowledge(durable_);
  }

  /// A fetch in bulk takes over, from a copy of the slot or of the last fetch's.
  void fetch() {
    const Lsn from = world_.one_in(2) ? slot_.confirmed_flush_lsn : connection_->assembler.outbox().position();
    connection_->walsender.emplace(world_, history_, from, streaming_);
    connection_->assembler.start_over();
    world_.note("a fetch");
  }

  Admission offer_packet() {
    const Packet& packet = connection_->walsender->peek();
    if (packet.message.empty()) {
      connection_->assembler.reach(packet.wal_end);
      acknowledge(progress::reply_to_keepalive(packet.wal_end, durable_).flush);
    } else if (const Admission admission = connection_->assembler.accept(packet.message);
               admission != Admission::accepted) {
      return admission;
    }
    connection_->walsender->pop();
    return Admission::accepted;
  }

  void acknowledge(Lsn position) {
    require(position <= sink_.durable_position() && history_.count_before(position) <= sink_.durable(),
            "only what is durable is acknowledged");
    slot_.confirmed_flush_lsn = std::max(slot_.confirmed_flush_lsn, position);
  }

  void give_up_streaming() {
    const bool is_unchecked = connection_->catalog.has_failed;
    require(streaming_ && (is_unchecked || gauges_.batches.used() == 0), "streaming is given up as a last resort");
    world_.note(is_unchecked ? "savepoints that cannot be checked" : "streams that outgrow the window");
    streaming_ = false;
    disconnect();
  }

  /// Anywhere, even inside a record.
  void choose_barrier() {
    const Lsn position = connection_->assembler.outbox().position();
    connection_->barrier.reset();
    if (position < history_.end() && world_.strikes(barrier_)) {
      connection_->barrier = Lsn(world_.between(position.value() + 1, history_.end().value()));
    }
    connection_->assembler.set_barrier(connection_->barrier);
    connection_->is_settling = false;
  }

  // The sink's thread

  void serve_sink() {
    try {
      if (!dispatcher_->has_batch() && !queue_.empty()) {
        dispatcher_->load(std::move(queue_.front()));
        queue_.pop_front();
      }
      if (dispatcher_->has_batch()) {
        dispatcher_->write_next(sink_);
        return;
      }
      dispatcher_->flush(sink_);
      if (dispatcher_->is_settled()) on_settled();
    } catch (const RetryLater&) {
      world_.note("RetryLater");
      dispatcher_->discard(sink_);
      disconnect();
    } catch (const SinkFailure&) {
      end_run();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::sink_failed) require_injected(error);
      end_run();
    }
  }

  void on_settled() {
    if (!connection_) return connect();
    if (!connection_->is_settling) return;
    if (connection_->halt == ErrorCode::spill_exhausted) raise_a_limit();
    if (connection_->halt) return end_run();
    require(sink_.written() == history_.count_before(*connection_->barrier),
            "at a barrier the sink has all that committed before it, and no more");
    world_.note("a barrier");
    if (world_.one_in(2)) return disconnect();
    choose_barrier();
  }

  void raise_a_limit() {
    world_.note("spill_exhausted");
    require(sink_.written() < history_.expected.size() &&
                !surely_fits(history_, history_.expected[sink_.written()], limits_),
            "spill_exhausted is said only of a committed transaction that does not fit");
    if (world_.one_in(2)) {
      limits_.memory *= 2;
    } else {
      limits_.disk += limits_.disk + limits_.memory;
    }
  }

  // Runs and faults

  void start_run() {
    streaming_ = wants_streaming_;
    last_flushed_.reset();
    disk_has_failed_ = false;
    sink_.on_new_run();
    const BatchLimits limits{.transactions = world_.between(1, 20),
                             .bytes = world_.between(1, limits_.memory),
                             .time = std::chrono::years(1)};
    dispatcher_.emplace(limits, counters_,
                        delivery::Dispatcher::Hooks{.on_flushed = [this](const Checkpoint& checkpoint) {
                          last_flushed_ = checkpoint;
                          durable_ = checkpoint.position();
                          require(durable_ <= sink_.durable_position(), "a position is flushed before it is durable");
                        }});
  }

  void end_run() {
    dispatcher_->discard(sink_);
    disconnect();
    require_empty_window();
    start_run();
  }

  /// The slot goes back to a position that it had, or might have had.
  void crash_server() {
    disconnect();
    const Lsn earlier = history_.wal[world_.below(history_.wal.size())].start;
    if (earlier < slot_.confirmed_flush_lsn) world_.note("a slot that goes back");
    slot_.confirmed_flush_lsn = std::min(slot_.confirmed_flush_lsn, earlier);
  }

  void damage(MemoryStorage::Operation operation, std::string& content) {
    disk_has_failed_ = true;
    if (content.empty() || world_.one_in(3)) {
      world_.note(operation == MemoryStorage::Operation::read ? "a read that fails" : "a write that fails");
      spill::io_failed("injected");
    }
    world_.note("a damaged spill file");
    const std::size_t place = world_.below(content.size());
    if (world_.one_in(4)) {
      content.resize(place);
    } else {
      content[place] = static_cast<char>(content[place] ^ (1 << world_.below(8)));
    }
  }

  // Checks

  void require_injected(const Error& error) const {
    if (error.code() != ErrorCode::spill_io_failed || !disk_has_failed_) throw Violation(error.what());
  }

  void check_window() const {
    require(gauges_.memory.peak() <= limits_.memory, "memory stays under its ceiling");
    require(std::max(gauges_.disk.peak(), storage_.peak_bytes()) <= limits_.disk, "disk stays under its ceiling");
    require(storage_.peak_files() <= limits_.files, "descriptors stay under their cap");
    require(gauges_.files.used() == storage_.files(), "the gauge of descriptors is true");
    require(disk_has_failed_ || gauges_.disk.used() == storage_.bytes(), "the gauge of disk is true");
    std::uint64_t unfinished = sink_.deferred_bytes();
    for (const auto& batch : queue_) unfinished += batch->frames.size();
    require(unfinished <= gauges_.memory.used() + storage_.bytes(), "what the sink has not finished still counts");
  }

  void require_empty_window() const {
    require(gauges_.memory.used() + gauges_.disk.used() + gauges_.batches.used() + storage_.files() == 0,
            "nothing outlives its connection and the sink's work");
  }

  World world_;
  WindowLimits limits_ = choose_limits(world_);
  bool wants_streaming_ = !world_.one_in(3);
  History history_ = make_history(world_, limits_.memory, !wants_streaming_);
  std::uint64_t reader_share_ = world_.between(1, 7);
  Odds barrier_ = world_.odds(1, 3);
  Odds disconnection_ = world_.odds(30, 400);
  Odds fetch_ = world_.odds(20, 300);
  Odds crash_ = world_.odds(50, 600);
  Odds server_crash_ = world_.odds(50, 600);
  Odds disk_fault_ = world_.odds(15, 200);

  Server server_{.identity = {.system_id = 7, .timeline = 1, .database = "shop", .slot = "s"},
                 .wal_end = history_.end()};
  SlotInfo slot_{.confirmed_flush_lsn = History::start};
  MemoryStorage storage_;
  assembly::Gauges gauges_;
  delivery::SinkCounters counters_;
  ModelSink sink_{world_, history_};

  // Of the run.
  bool streaming_ = false;
  bool disk_has_failed_ = false;
  std::optional<Checkpoint> last_flushed_;
  std::optional<delivery::Dispatcher> dispatcher_;

  // Of the connection.
  Lsn durable_;
  std::deque<std::unique_ptr<assembly::Batch>> queue_;
  std::optional<Connection> connection_;
};

}  // namespace

void simulate(std::uint64_t seed, Tally& tally) { Simulation(seed, tally).run(); }

}  // namespace spillway::simulation
