// Writing a transaction's rows to a spill file and replaying them, against plain writes and reads of the same bytes.

#include <stdexcept>

#include <spillway/size.hpp>

#include "assembly/window.hpp"
#include "backlog.hpp"
#include "spill/directory.hpp"
#include "support/temp_dir.hpp"

namespace spillway::bench {
namespace {

constexpr std::int64_t rows_per_transaction = 500;

template <spill::Protection Protection>
void spill_and_replay(benchmark::State& state) {
  const Backlog& backlog = Backlog::of(rows_per_transaction);
  const test::TempDir home;
  spill::Directory directory(home.path(), "bench");
  assembly::Gauges gauges;
  // The smallest window that has blocks of full size, so that nearly all goes to disk.
  assembly::Window window({.memory = MiB, .disk = 64 * GiB, .protection = Protection}, gauges, directory);
  while (state.KeepRunning()) {
    assembly::Window::Spillable frames(window);
    for (const std::string_view message : backlog.messages()) {
      if (window.append(frames, {.payload = message}) != assembly::Room::made) throw std::runtime_error("no room");
    }
    assembly::FrameReader reader(frames);
    for (const std::string_view message : backlog.messages()) {
      if (reader.next().payload.size() != message.size()) throw std::runtime_error("a frame came back wrong");
    }
  }
  report_time_per_row(state, backlog.rows());
}

void write_and_read(benchmark::State& state) {
  const Backlog& backlog = Backlog::of(rows_per_transaction);
  const std::string_view bytes = backlog.bytes();
  const test::TempDir home;
  spill::Directory directory(home.path(), "bench");
  std::vector<char> block(spill::BlockFile::stride);
  while (state.KeepRunning()) {
    const auto file = directory.create();  // whose methods are bare system calls
    for (std::size_t at = 0; at < bytes.size(); at += block.size()) file->append(bytes.substr(at, block.size()));
    for (std::size_t at = 0; at < bytes.size(); at += block.size()) {
      file->read(at, std::span(block).first(std::min(block.size(), bytes.size() - at)));
    }
  }
  report_time_per_row(state, backlog.rows());
}

void timed(benchmark::internal::Benchmark* benchmark) { benchmark->UseRealTime()->Unit(benchmark::kMillisecond); }

BENCHMARK(write_and_read)->Name("spill/baseline")->Apply(timed);
BENCHMARK(spill_and_replay<spill::Protection::checksum>)->Name("spill/checksummed")->Apply(timed);
BENCHMARK(spill_and_replay<spill::Protection::encryption>)->Name("spill/encrypted")->Apply(timed);

}  // namespace
}  // namespace spillway::bench
