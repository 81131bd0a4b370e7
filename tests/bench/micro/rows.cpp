// From pgoutput's bytes to a sink, on one thread, against the server's time to make those bytes.

#include <stdexcept>

#include <spillway/spillway.hpp>

#include "assembly/assembler.hpp"
#include "backlog.hpp"
#include "delivery/dispatcher.hpp"
#include "spill/directory.hpp"

namespace spillway::bench {
namespace {

class BuiltinTypesOnly final : public assembly::Catalog {
  std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid> /*subxids*/) override { return std::nullopt; }
  std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn /*commit*/) override {
    return relation;
  }
};

/// Decodes, assembles and delivers the backlog, with default limits. Returns how many changes the sink read.
std::uint64_t deliver(const Backlog& backlog, Sink& sink) {
  const Options defaults;
  assembly::Gauges gauges;
  spill::Directory unused({}, "bench");
  assembly::Window window({.memory = defaults.max_inflight_lag}, gauges, unused);
  BuiltinTypesOnly catalog;
  assembly::Assembler assembler(window, catalog, Lsn());
  delivery::SinkCounters counters;
  delivery::Dispatcher dispatcher(defaults.batch, counters, {});
  dispatcher.begin(sink, {Checkpoint({}, Lsn(), Lsn())});

  const auto write_out = [&] {
    for (auto& batch : assembler.outbox().take_all()) {
      dispatcher.load(std::move(batch));
      while (dispatcher.has_batch()) dispatcher.write_next(sink);
    }
  };
  constexpr std::size_t bytes_per_read = 256 * KiB;
  std::size_t received = 0;
  for (const std::string_view message : backlog.messages()) {
    if (assembler.accept(message) != assembly::Admission::accepted) throw std::runtime_error("the window is full");
    if ((received += message.size()) < bytes_per_read) continue;
    received = 0;
    write_out();
  }
  write_out();
  dispatcher.flush(sink);
  return counters.changes;
}

struct VisitCells final : Sink {
  void write(Transaction& txn) override {
    for (const Change& change : txn) {
      for (const Value value : change.after()) benchmark::DoNotOptimize(value.text().size());
    }
  }
};

struct ConvertCells final : Sink {
  using Columns = std::tuple<std::int64_t, std::int32_t, Numeric, double, bool, Timestamp, Uuid, std::string_view>;

  void write(Transaction& txn) override {
    for (const Change& change : txn) benchmark::DoNotOptimize(change.after().as<Columns>());
  }
};

template <JsonFormat Format>
struct WriteJson final : Sink {
  void write(Transaction& txn) override {
    if (encoder.append_begin(out, txn)) out += '\n';
    for (const Change& change : txn) {
      if (encoder.append_change(out, txn, change)) out += '\n';
    }
    if (encoder.append_commit(out, txn)) out += '\n';
    benchmark::DoNotOptimize(out.data());
    if (out.size() >= 64 * KiB) out.clear();
  }

  JsonEncoder encoder{{.format = Format}};
  std::string out;
};

template <typename Consumer>
void client(benchmark::State& state) {
  const Backlog& backlog = Backlog::of(state.range());
  Consumer sink;
  while (state.KeepRunning()) {
    if (deliver(backlog, sink) != static_cast<std::uint64_t>(backlog.rows())) {
      throw std::runtime_error("rows were lost");
    }
  }
  report_time_per_row(state, backlog.rows());
}

void server(benchmark::State& state) {
  Backlog& backlog = Backlog::of(state.range());
  while (state.KeepRunning()) backlog.decode_on_server();
  report_time_per_row(state, backlog.rows());
}

void by_transaction_size(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("rows_per_transaction")->Arg(500)->Arg(1)->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK(server)->Name("row/baseline")->Apply(by_transaction_size);
BENCHMARK(client<VisitCells>)->Name("row/visit")->Apply(by_transaction_size);
BENCHMARK(client<ConvertCells>)->Name("row/convert")->Apply(by_transaction_size);
BENCHMARK(client<WriteJson<JsonFormat::spillway>>)->Name("row/json")->Apply(by_transaction_size);
BENCHMARK(client<WriteJson<JsonFormat::debezium>>)->Name("row/debezium")->Apply(by_transaction_size);

}  // namespace
}  // namespace spillway::bench
