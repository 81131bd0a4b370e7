// Sizes that must cost no more memory than the window. SPILLWAY_SCALE=100 runs them in full, and each prints its cost.

#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <utility>

#include <spillway/convert.hpp>

#include "integration/harness.hpp"
#include "integration/scale.hpp"

namespace spillway::test {
namespace {

constexpr std::uint64_t window = 16 * MiB;
/// For libpq, OpenSSL, stacks and the blocks being written and read.
constexpr std::uint64_t overhead = 16 * MiB;

/// `field` is VmRSS, or VmHWM for its peak.
std::uint64_t process_memory(const std::string& field) {
  const std::string status = read_file("/proc/self/status");
  return std::stoull(status.substr(status.find(field) + field.size() + 1)) * KiB;
}

/// A sanitizer has an allocator of its own, which holds on to what is freed.
bool memory_can_be_measured() { return mallinfo2().arena > 0; }

/// Expects the ids from 1 up, each once, and keeps no more than their count and sum.
struct Tally final : Sink {
  void write(Transaction& transaction) override {
    gate.pass();
    for (const Change& change : transaction) {
      ++rows;
      id_sum += change.after()[0].as<std::int64_t>();
      bytes += change.after()[1].text().size();
    }
  }

  Gate gate;
  std::int64_t rows = 0;
  std::int64_t id_sum = 0;
  std::uint64_t bytes = 0;
};

class Scale : public testing::Test {
 protected:
  Scale() {
    scene.options.max_inflight_lag = window;
    scene.options.max_spill_bytes = 8 * GiB;
    scene.options.max_stall = 1h;
    scene.db.exec("alter table t drop constraint t_pkey, alter v set storage plain; set synchronous_commit = off");
    if (scaled(100) < 10) scene.set("logical_decoding_work_mem", "1MB");
  }

  void start() {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5;  // resets VmHWM
    memory_before = process_memory("VmRSS");
    cpu_before_ = std::clock();
    stream.emplace(scene.options, tally);
  }

  /// Runs to the present, checks the rows and the ceilings, and reports.
  void finish(std::int64_t rows, std::uint64_t more_memory = 0) {
    tally.gate.open();
    const Lsn end = wal_end(scene.db);
    while (!(*stream)->wait_for(end, 1s)) ASSERT_TRUE(stream->is_running());
    const double cpu_seconds = static_cast<double>(std::clock() - cpu_before_) / CLOCKS_PER_SEC;
    const std::uint64_t peak = process_memory("VmHWM");
    const Stats stats = (*stream)->stats();
    EXPECT_EQ(tally.rows, rows);
    EXPECT_EQ(tally.id_sum, rows * (rows + 1) / 2);
    EXPECT_LE(stats.peak_resident_bytes, window);
    EXPECT_TRUE(!memory_can_be_measured() || peak <= memory_before + window + overhead + more_memory);
    std::cout << rows << " rows, " << format_size(tally.bytes) << ": " << cpu_seconds << " s of CPU; RSS "
              << format_size(memory_before) << " before, " << format_size(peak) << " at the peak, "
              << format_size(process_memory("VmRSS")) << " after; " << format_size(stats.peak_spilled_bytes)
              << " spilled; " << stats.reconnects << " reconnects\n";
  }

  void repeat(int times, const std::string& statements) {
    scene.db.exec("do $$ begin for n in 1.." + std::to_string(times) + " loop " + statements + " end loop; end $$");
  }

  static Cluster& roomy_cluster() {
    static Cluster cluster({.settings = {{"max_connections", "220"}, {"max_wal_size", "1GB"}}});
    return cluster;
  }

  Scene scene{roomy_cluster()};
  Tally tally;
  std::optional<Background> stream;
  std::uint64_t memory_before = 0;

 private:
  std::clock_t cpu_before_ = 0;
};

TEST_F(Scale, ATransactionOfFiveGigabytes) {
  const int rows = scaled(5'000'000);
  scene.db.exec("insert into t select n, repeat('x', 1000) from generate_series(1, $1) n", {std::to_string(rows)});
  start();
  finish(rows);
  EXPECT_EQ(tally.bytes, std::uint64_t{1000} * static_cast<std::uint64_t>(rows));
}

TEST_F(Scale, AMillionSubtransactions) {
  const int rows = scaled(1'000'000);
  repeat(rows, R"(
    begin insert into t values (n, 'kept'); exception when others then raise; end;
    continue when n % 100 > 0;
    begin insert into t values (n, 'undone'); raise 'undo'; exception when others then null; end;)");
  start();
  finish(rows);
}

TEST_F(Scale, TwoHundredOpenTransactions) {
  const int open = std::max(scaled(200), 70);  // more than there may be spill files
  const int rows_each = scaled(100) < 10 ? 150 : 1000;
  scene.stream_eagerly();
  std::vector<Sql> writers;
  for (int i = 0; i < open; ++i) writers.emplace_back(scene.db.conninfo()).exec("begin");
  int rows = 0;
  for (int turn = 0; turn < 2; ++turn) {
    for (Sql& writer : writers) {
      writer.exec("insert into t select $1 + n, repeat('x', 1000) from generate_series(1, $2) n",
                  {std::to_string(std::exchange(rows, rows + rows_each)), std::to_string(rows_each)});
    }
  }
  for (; !writers.empty(); writers.pop_back()) writers.back().exec("commit");
  start();
  finish(rows);
}

TEST_F(Scale, TenThousandTables) {
  const int tables = std::max(scaled(10'000), 300);
  repeat(tables, "execute format('create table t%s(id int, v \"char\")', n); commit;");
  repeat(tables, "execute format('insert into t%s values (%1$s, ''v'')', n); commit;");
  start();
  finish(tables, static_cast<std::uint64_t>(tables) * 2 * KiB);
}

TEST_F(Scale, AMillionTransactionsBehindAStalledSink) {
  const int rows = scaled(1'000'000);
  if (scaled(100) < 25) scene.options.max_inflight_lag = 512 * KiB;
  repeat(rows, "insert into t values (n, 'v'); commit;");
  start();
  ASSERT_TRUE(stream->reaches(StreamState::paused));
  finish(rows);
}

TEST_F(Scale, OneValueOfTwoHundredMegabytes) {
  const auto size = static_cast<std::uint64_t>(std::max(scaled(200'000'000), 20'000'000));
  scene.db.exec("alter table t alter v set storage external");
  scene.db.exec("insert into t values (1, repeat('x', $1)), (2, '')", {std::to_string(size)});
  start();
  finish(2, 3 * size);
  EXPECT_EQ(tally.bytes, size);
  // libpq's input buffer never shrinks.
  EXPECT_TRUE(!memory_can_be_measured() || process_memory("VmRSS") <= memory_before + overhead + size);
}

TEST(LargeValues, DoNotCostTheWalsenderNewPagesEachTime) {
  Cluster cluster;  // so that there is one walsender
  Scene scene(cluster);
  constexpr std::uint64_t values = 40;
  constexpr std::uint64_t pages_each = 128;
  scene.db.exec(R"(alter table t alter v set storage external)");
  scene.db.exec(
      R"(do $$ begin for id in 1..40 loop insert into t values (id, repeat('x', 128 * 4096)); commit; end loop; end $$)");
  Tally tally;
  tally.gate.open();
  Background run(scene.options, tally);
  ASSERT_TRUE(run.catches_up(scene.db));

  // The count of minor faults is the eighth field after the program's name.
  const std::string stat = read_file("/proc/" + scene.db.value("select pid from pg_stat_replication") + "/stat");
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  const std::vector<std::string> numbers(std::istream_iterator<std::string>(fields), {});
  run.stop();
  EXPECT_EQ(tally.bytes, values * pages_each * 4096);
  EXPECT_LT(std::stoull(numbers.at(7)), values * pages_each);
}

}  // namespace
}  // namespace spillway::test
