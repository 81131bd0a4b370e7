// The two ceilings, and real faults of the disk under them.

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>

#include "integration/harness.hpp"
#include "model/descriptor.hpp"

namespace spillway::test {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t memory = 128 * KiB;

struct SmallWindow : Scene {
  SmallWindow() {
    stream_eagerly();
    options.max_inflight_lag = memory;
  }

  /// They have no names, but this process's descriptors lead to them.
  [[nodiscard]] std::vector<fs::path> spill_files() const {
    std::vector<fs::path> files;
    for (const auto& descriptor : fs::directory_iterator("/proc/self/fd")) {
      std::error_code closed_meanwhile;
      if (fs::read_symlink(descriptor, closed_meanwhile).parent_path() == spill_dir / "s.spill") {
        files.push_back(descriptor);
      }
    }
    return files;
  }

  [[nodiscard]] bool left_nothing() const { return spill_files().empty() && fs::is_empty(spill_dir / "s.spill"); }
};

TEST(Window, SpillsWhatDoesNotFitInMemory) {
  for (const bool streaming : {true, false}) {
    for (const bool encrypted : {true, false}) {
      SmallWindow scene;
      scene.options.streaming = streaming;
      scene.options.encrypt_spill = encrypted;
      write_file(scene.spill_dir / "unrelated", "");
      fs::create_directory(scene.spill_dir / "s.spill");
      write_file(scene.spill_dir / "s.spill/stale", "");
      scene.db.exec(fill(1, 5000));
      scene.sink.before_write = [&](Transaction&) {
        const auto files = scene.spill_files();
        ASSERT_EQ(files.size(), 1U);
        EXPECT_EQ(fs::status(files[0]).permissions(), fs::perms::owner_read | fs::perms::owner_write);
        EXPECT_EQ(fs::status(scene.spill_dir / "s.spill").permissions(), fs::perms::owner_all);
        EXPECT_EQ(read_file(files[0]).find(secret + "xxxx") == std::string::npos, encrypted);
        EXPECT_TRUE(fs::is_empty(scene.spill_dir / "s.spill"));
      };
      EXPECT_EQ(scene.drain(), filled(1, 5000));
      EXPECT_EQ(scene.stats.spilled_transactions, 1U);
      EXPECT_LE(scene.stats.peak_resident_bytes, memory);
      EXPECT_GT(scene.stats.peak_spilled_bytes, 500'000 - memory);
      EXPECT_EQ(scene.stats.resident_bytes + scene.stats.spilled_bytes, 0U);
      EXPECT_TRUE(scene.left_nothing());
      EXPECT_TRUE(fs::exists(scene.spill_dir / "unrelated"));
    }
  }
}

TEST(Window, PausesWhileTheSinkHasWorkAndTheDiskIsFull) {
  SmallWindow scene;
  scene.options.max_spill_bytes = 1 * MiB;
  for (int first = 1; first < 20'000; first += 4000) scene.db.exec(fill(first, first + 3999));
  Gate gate;
  scene.sink.before_write = [&](Transaction&) { gate.pass(); };
  Background run = scene.start();
  ASSERT_TRUE(run.reaches(StreamState::paused));
  gate.open();
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 20'000));
  const Stats stats = run->stats();
  EXPECT_LE(stats.peak_resident_bytes, memory);
  EXPECT_LE(stats.peak_spilled_bytes, 1 * MiB);
  EXPECT_EQ(stats.reconnects, 0U);
}

TEST(Window, StopsStreamingWhenOpenTransactionsFillIt) {
  SmallWindow scene;
  scene.options.max_spill_bytes = 512 * KiB;
  Background run = scene.start();
  // Two fit one at a time, and the third never would.
  Sql writers[] = {scene.db.connect(), scene.db.connect(), scene.db.connect()};
  writers[0].exec("begin;" + fill(1, 4000));
  writers[1].exec("begin;" + fill(4001, 8000));
  writers[2].exec("begin;" + fill(10'000, 30'000));
  ASSERT_TRUE(scene.log.shows("only once they have committed"));
  writers[2].exec("rollback");
  writers[0].exec("commit");
  writers[1].exec("commit");
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 8000));
  EXPECT_EQ(run->stats().reconnects, 1U);
  EXPECT_LE(run->stats().peak_spilled_bytes, 512 * KiB);
}

TEST(Window, HaltsOnOneTransactionThatExceedsBothCeilings) {
  for (const std::uint64_t disk : {std::uint64_t{0}, 256 * KiB}) {
    SmallWindow scene;
    scene.options.max_spill_bytes = disk;
    scene.insert(0);
    scene.db.exec(fill(1, 5000));
    const Lsn committed = wal_end(scene.db);
    EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::spill_exhausted, "max_spill_bytes"));
    EXPECT_EQ(scene.sink.news(), inserted({0}));
    EXPECT_LT(scene.acknowledged(), committed);
    EXPECT_LE(scene.stats.peak_spilled_bytes, disk);
    EXPECT_TRUE(scene.spill_files().empty());

    scene.options.max_spill_bytes = 1 * MiB;
    EXPECT_EQ(scene.drain(), filled(1, 5000));
  }
}

TEST(Window, ForgetsTheLayoutsOfDroppedTables) {
  Scene scene;
  scene.insert(1);
  scene.db.exec(R"(do $$ begin for i in 1..250 loop
    create table passing(id int); insert into passing values (i); drop table passing; commit;
  end loop; end $$)");
  EXPECT_EQ(scene.drain().size(), 251U);
  Background stream = scene.start();
  EXPECT_TRUE(wait_until([&] { return scene.sink.checkpoint()->body().find("passing") == std::string::npos; }));
  EXPECT_TRUE(contains(scene.sink.checkpoint()->body(), ":public:t:"));
}

TEST(Window, RemakesADirectoryThatACleanerRemoved) {
  SmallWindow scene;
  scene.options.spill_dir /= "deep/down";
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  fs::remove_all(scene.spill_dir / "deep");
  scene.db.exec(fill(1, 5000));
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 5000));
}

// Faults

/// Lowers one of this process's limits for a while.
class Limit {
 public:
  Limit(int resource, rlim_t value) : resource_(resource) {
    getrlimit(resource_, &before_);
    const rlimit lowered{value, before_.rlim_max};
    setrlimit(resource_, &lowered);
  }
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  ~Limit() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

/// After a fault in the transaction of rows 1 to 5000.
void expect_a_clean_halt(SmallWindow& scene, const Error& error, std::string_view cause) {
  EXPECT_TRUE(is_error(error, ErrorCode::spill_io_failed, cause));
  EXPECT_EQ(scene.sink.lines(), Lines());
  EXPECT_TRUE(scene.left_nothing());
  scene.sink.before_write = [](Transaction&) {};
  EXPECT_EQ(scene.drain(), filled(1, 5000));
}

TEST(SpillFault, AShortWriteAndThenNoRoom) {
  SmallWindow scene;
  scene.db.exec(fill(1, 5000));
  const Error error = [&] {
    const Limit limit(RLIMIT_FSIZE, 100'001);
    return scene.refusal();
  }();
  expect_a_clean_halt(scene, error, "File too large");
}

TEST(SpillFault, NoDescriptorsLeft) {
  SmallWindow scene;
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  const Error error = [&] {
    const Limit limit(RLIMIT_NOFILE, 3);  // not 0, since poll() watches no more descriptors than this
    scene.db.exec(fill(1, 5000));
    return run.halt();
  }();
  expect_a_clean_halt(scene, error, "Too many open files");
}

struct Damage {
  const char* name;
  const char* cause;
  void (*inflict)(const fs::path& descriptor);
};

void flip_a_byte(const fs::path& descriptor) {
  std::string bytes = read_file(descriptor);
  bytes[bytes.size() / 2] ^= 1;
  write_file(descriptor, bytes);
}

void make_unreadable(const fs::path& descriptor) {
  const model::Descriptor write_only(open(descriptor.c_str(), O_WRONLY | O_CLOEXEC));
  dup2(write_only.get(), std::stoi(descriptor.filename()));
}

const Damage damages[] = {
    {"flipped_byte", "of a spill file", flip_a_byte},
    {"truncation", "shorter", [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) - 1); }},
    {"read_error", "cannot read", make_unreadable},
};

class Damaged : public testing::TestWithParam<Damage> {};

TEST_P(Damaged, HaltsEvenIfTheSinkSwallowsTheError) {
  for (const bool encrypted : {false, true}) {
    SmallWindow scene;
    scene.options.encrypt_spill = encrypted;
    scene.db.exec(fill(1, 5000));
    struct Careless final : Recorder {
      void write(Transaction& transaction) override try { Recorder::write(transaction); } catch (const Error&) {
        ++swallowed;
      }
      int swallowed = 0;
    } sink;
    sink.before_write = [&](Transaction&) { GetParam().inflict(scene.spill_files().at(0)); };
    expect_a_clean_halt(scene, Background(scene.options, sink).halt(), GetParam().cause);
    EXPECT_EQ(sink.swallowed, 1);
    EXPECT_EQ(sink.discards, 1);
    EXPECT_EQ(sink.lines(), Lines());
  }
}

INSTANTIATE_TEST_SUITE_P(SpillFile, Damaged, testing::ValuesIn(damages),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace spillway::test
