// The spill directory, real files under real faults, and the edges of the window.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include <spillway/size.hpp>

#include "simulation/memory_storage.hpp"
#include "spill/directory.hpp"
#include "support/temp_dir.hpp"
#include "unit/failures.hpp"
#include "unit/rig.hpp"

namespace spillway::test {
namespace {

namespace fs = std::filesystem;
using namespace pgoutput;
using model::Descriptor;
using spill::Directory;
using spill::Protection;
using Bodies = std::vector<std::string>;

constexpr RelationId table{16384};
constexpr Commit commit{Lsn(100), Lsn(108)};

Bodies bodies(std::size_t count, std::size_t size) {
  Bodies rows;
  for (std::size_t i = 0; i < count; ++i) (rows.emplace_back(secret) += std::to_string(i)).resize(size, '.');
  return rows;
}

void insert_more(Rig& rig, const Bodies& rows) {
  for (const std::string& body : rows) {
    const Cell cell{body, ValueState::present};
    rig.accept(RowMessage{Op::insert, {}, table, encode_tuple(TupleKind::after, {&cell, 1})});
  }
}

/// A transaction, all but its commit.
void insert(Rig& rig, const Bodies& rows) {
  rig.accept(Begin{commit.commit_lsn, {}, Xid{7}});
  rig.accept(RelationMessage{.id = table, .name = "t", .attributes = {{.name = "body", .type = TypeId::text}}});
  insert_more(rig, rows);
}

Bodies commit_and_read(Rig& rig) {
  rig.accept(commit);
  Bodies rows;
  for (const Owned<Change>& change : rig.changes()) rows.emplace_back(change->after()[0].text());
  return rows;
}

/// This process's descriptors for files under `directory`, as paths that open them again.
std::vector<fs::path> open_files(const fs::path& directory) {
  std::vector<fs::path> files;
  for (const fs::path& link : fs::directory_iterator("/proc/self/fd")) {
    if (fs::read_symlink(link).string().starts_with(fs::canonical(directory).string())) files.push_back(link);
  }
  return files;
}

/// Lowers one of this process's limits for a while.
class Limit {
 public:
  Limit(decltype(RLIMIT_FSIZE) resource, rlim_t value) : resource_(resource) {
    ::getrlimit(resource_, &before_);
    const rlimit lowered{value, before_.rlim_max};
    ::setrlimit(resource_, &lowered);
  }
  ~Limit() {
    ::setrlimit(resource_, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  decltype(RLIMIT_FSIZE) resource_;
  rlimit before_{};
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

// The directory

class SpillDirectory : public ::testing::Test {
 protected:
  static ::testing::AssertionResult is_refused(const fs::path& spill_dir, std::string_view cause) {
    return fails_with(
        ErrorCode::spill_dir_unusable, [&] { Directory(spill_dir, "s").sweep(); }, cause);
  }

  TempDir home;
  Directory directory{home / "a/b/", "s"};
};

TEST_F(SpillDirectory, IsPrivateAndShowsNoFiles) {
  const mode_t mask = ::umask(0);
  const auto file = directory.create();
  ::umask(mask);
  EXPECT_EQ(directory.path(), home / "a/b/s.spill");
  EXPECT_EQ(fs::status(directory.path()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(home / "a/b").permissions(), fs::perms::owner_all);
  EXPECT_TRUE(fs::is_empty(directory.path()));
  EXPECT_EQ(fs::status(open_files(home.path()).at(0)).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(SpillDirectory, SweepsOnlyItsOwn) {
  directory.sweep();
  fs::permissions(directory.path(), fs::perms::others_read, fs::perm_options::add);
  write_file(directory.path() / "left over", secret);
  write_file(home / "a/b/neighbour", "kept");
  fs::create_symlink(home / "a/b/neighbour", directory.path() / "link");
  directory.sweep();
  EXPECT_TRUE(fs::is_empty(directory.path()));
  EXPECT_EQ(fs::status(directory.path()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(read_file(home / "a/b/neighbour"), "kept");
}

TEST_F(SpillDirectory, ComesBackAfterACleaner) {
  directory.sweep();
  fs::remove_all(home / "a");
  directory.create()->append("row");
  EXPECT_TRUE(fs::is_directory(directory.path()));
}

TEST_F(SpillDirectory, RefusesWhatOthersCouldReach) {
  const auto made = [&](const char* name, fs::perms permissions = fs::perms::owner_all) {
    fs::create_directory(home / name);
    fs::permissions(home / name, permissions);
    return home / name;
  };
  EXPECT_TRUE(is_refused(made("world", fs::perms::all), "others can write"));
  EXPECT_TRUE(is_refused(made("group", fs::perms::owner_all | fs::perms::group_all), "others can write"));
  made("inner");
  made("inner/s.spill", fs::perms::all);
  EXPECT_TRUE(is_refused(home / "inner", "others can write"));

  fs::create_directory_symlink(made("real"), home / "link");
  EXPECT_TRUE(is_refused(home / "link", "symbolic link"));
  EXPECT_TRUE(is_refused(home / "link/", "symbolic link"));
  fs::create_directory_symlink(home / "real", made("holds a link") / "s.spill");
  EXPECT_TRUE(is_refused(home / "holds a link", "symbolic link"));

  write_file(home / "file", "");
  EXPECT_TRUE(is_refused(home / "file", "Not a directory"));

  // Root can give a directory away, and to anyone else the root directory is another's.
  const bool is_given_away = ::chown(made("theirs").c_str(), ::geteuid() + 1, ::getegid()) == 0;
  EXPECT_TRUE(is_refused(is_given_away ? home / "theirs" : "/", "another user"));
}

// Files

class SpillFile : public ::testing::TestWithParam<Protection> {
 protected:
  /// Whether the transaction halts and leaves nothing behind, and then arrives whole on a second try.
  void expect_halt(std::string_view cause, const std::function<void(Rig&)>& attempt) {
    {
      Rig rig(limits, directory);
      EXPECT_TRUE(fails_with(
          ErrorCode::spill_io_failed, [&] { attempt(rig); }, cause));
    }
    EXPECT_TRUE(open_files(home.path()).empty());
    Rig rig(limits, directory);
    insert(rig, rows);
    EXPECT_TRUE(commit_and_read(rig) == rows);
    EXPECT_TRUE(fs::is_empty(directory.path()));
  }

  void expect_halt_after(std::string_view cause, const std::function<void(const fs::path& file)>& damage) {
    expect_halt(cause, [&](Rig& rig) {
      insert(rig, rows);
      damage(open_files(home.path()).at(0));
      commit_and_read(rig);
    });
  }

  /// Puts a device in the place of the open spill file.
  static void swap_for(const char* device, const fs::path& file) {
    const Descriptor stand_in(::open(device, O_WRONLY | O_CLOEXEC));
    ASSERT_GE(::dup2(stand_in.get(), std::stoi(file.filename())), 0);
  }

  TempDir home;
  Directory directory{home.path(), "s"};
  const assembly::WindowLimits limits{.memory = 16 * KiB, .disk = 8 * MiB, .protection = GetParam()};
  const Bodies rows = bodies(200, 300);
};

TEST_P(SpillFile, KeepsChangesOfEverySizeAndIsClosedAfterwards) {
  constexpr std::size_t block = spill::BlockFile::max_block;
  constexpr std::size_t tuple_overhead = 8;
  Bodies mixed;
  for (const std::size_t size : {block - 1, block, block + 1, 10 * block, std::size_t{9}, 2 * block, std::size_t{8}}) {
    mixed.push_back(bodies(1, size - tuple_overhead).front());
    mixed.insert(mixed.end(), rows.begin(), rows.begin() + 3);
  }
  Rig rig(limits, directory);
  insert(rig, mixed);
  EXPECT_EQ(fs::file_size(open_files(home.path()).at(0)), rig.gauges.disk.used());
  EXPECT_TRUE(commit_and_read(rig) == mixed);
  EXPECT_TRUE(open_files(home.path()).empty());
}

TEST_P(SpillFile, HoldsCleartextUnlessEncrypted) {
  const auto stored = [&] {
    Rig rig(limits, directory);
    insert(rig, rows);
    return read_file(open_files(home.path()).at(0));
  };
  const bool is_encrypted = GetParam() == Protection::encryption;
  EXPECT_EQ(stored().find(secret) == std::string::npos, is_encrypted);
  EXPECT_EQ(stored().find("......") == std::string::npos, is_encrypted);
  EXPECT_EQ(stored() != stored(), is_encrypted) << "each file has a key of its own";
}

TEST_P(SpillFile, DiskFull) {
  expect_halt("No space left", [&](Rig& rig) {
    insert(rig, rows);
    swap_for("/dev/full", open_files(home.path()).at(0));
    insert_more(rig, rows);
  });
}

TEST_P(SpillFile, ShortWrite) {
  expect_halt("File too large", [&](Rig& rig) {
    const Limit limit(RLIMIT_FSIZE, 5000);
    insert(rig, rows);
  });
}

TEST_P(SpillFile, NoDescriptorsLeft) {
  expect_halt("Too many open files", [&](Rig& rig) {
    const Limit limit(RLIMIT_NOFILE, 0);
    insert(rig, rows);
  });
}

TEST_P(SpillFile, ReadError) {
  expect_halt_after("cannot read", [](const fs::path& file) { swap_for("/dev/null", file); });
}

TEST_P(SpillFile, TruncatedFile) {
  expect_halt_after("shorter", [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) - 1); });
  expect_halt_after("shorter", [](const fs::path& file) { fs::resize_file(file, 0); });
}

TEST_P(SpillFile, FlippedByte) {
  expect_halt_after("not what was written", [](const fs::path& file) {
    std::string content = read_file(file);
    content.back() ^= 1;
    write_file(file, content);
  });
}

TEST_P(SpillFile, NoticesEveryFlippedBitAndBlocksOutOfPlace) {
  const auto is_noticed = [](const std::function<void(std::string&)>& damage) {
    MemoryStorage storage;
    spill::BlockFile file(storage.create(), GetParam());
    file.append("one");
    file.append("two");
    storage.interfere = [&, is_first = true](MemoryStorage::Operation, std::string& content) mutable {
      if (std::exchange(is_first, false)) damage(content);
    };
    std::string block(spill::BlockFile::max_block, '\0');
    return fails_with(ErrorCode::spill_io_failed, [&] { static_cast<void>(file.read(block) + file.read(block)); });
  };
  const std::size_t stored = spill::BlockFile::size_after(0, 3);
  for (std::size_t bit = 0; bit < 2 * stored * 8; ++bit) {
    EXPECT_TRUE(is_noticed([&](std::string& content) { content[bit / 8] ^= static_cast<char>(1 << bit % 8); })) << bit;
  }
  EXPECT_TRUE(is_noticed([&](std::string& content) { content = content.substr(stored) + content.substr(0, stored); }));
}

INSTANTIATE_TEST_SUITE_P(, SpillFile, ::testing::Values(Protection::checksum, Protection::encryption),
                         [](const auto& test) { return test.param == Protection::checksum ? "Plain" : "Encrypted"; });

// The window

TEST(Window, MostOfMemoryHoldsRowsWhateverTheirSize) {
  constexpr std::size_t memory = MiB;
  for (const std::size_t size : {300U, 9'000U, 22'000U, 33'000U, 66'000U}) {
    MemoryStorage storage;
    Rig rig({.memory = memory}, storage);
    const Bodies rows = bodies(memory * 8 / 10 / size, size);
    ASSERT_NO_THROW(insert(rig, rows)) << size;
    EXPECT_TRUE(commit_and_read(rig) == rows);
  }
}

TEST(Window, ExhaustionNamesBothLimits) {
  MemoryStorage storage;
  Rig rig({.memory = 16 * KiB, .disk = 32 * KiB}, storage);
  EXPECT_TRUE(fails_with(
      ErrorCode::spill_exhausted, [&] { insert(rig, bodies(50, KiB)); },
      "max_inflight_lag (16 KiB) and max_spill_bytes (32 KiB)"));
  EXPECT_TRUE(rig.changes().empty());
}

TEST(Window, ADuplicateNeedsNoRoomForItsLayouts) {
  MemoryStorage storage;
  Rig rig({.memory = 4 * KiB}, storage);
  rig.accept(Begin{.commit_lsn = Lsn()});
  for (int i = 0; i < 100; ++i) ASSERT_NO_THROW(rig.accept(RelationMessage{.id = table, .name = std::to_string(i)}));
}

TEST(Window, ATransactionThatIsNotDeliveredGivesItsRoomBackAtOnce) {
  MemoryStorage storage;
  Rig rig({.memory = 16 * KiB, .disk = MiB}, storage);
  rig.assembler.treatments().others = assembly::Treatment::drop;
  insert(rig, bodies(50, KiB));
  EXPECT_TRUE(commit_and_read(rig).empty());
  EXPECT_EQ(rig.gauges.memory.used() + storage.files(), 0U);
}

}  // namespace
}  // namespace spillway::test
