// Checkpoints, and the decisions about where and when to carry on.

#include <thread>

#include <spillway/ack.hpp>
#include <spillway/checkpoint_file.hpp>

#include "model/table_book.hpp"
#include "progress/bulk_policy.hpp"
#include "progress/completion.hpp"
#include "progress/resume.hpp"
#include "progress/retry.hpp"
#include "support/temp_dir.hpp"
#include "unit/failures.hpp"

namespace spillway::test {
namespace {

namespace fs = std::filesystem;
using namespace progress;
using namespace std::literals;

const SourceIdentity shop{.system_id = 7312345678901234567, .timeline = 2, .database = "my shop", .slot = "audit"};

Checkpoint at(std::uint64_t position, std::uint64_t data_position = 0) {
  return {shop, Lsn(position), Lsn(data_position)};
}

// Checkpoint text

/// Users have this in their stores. Never edit it: every release must read it.
constexpr std::string_view format_1 =
    "spillway-checkpoint-1 position=16/B374D848 data=16/B3740000 system=7312345678901234567 timeline=2 "
    "database=my%20shop slot=audit check=b843dda3eb14b390 "
    "table=16387:public:Order%20lines:d:id/23/-1/k,caf%C3%A9/1043/13/ table=16394:public:bare:n: "
    "copy=16387:1f:16390,16391@733/5/741/0-8/16-4294967295 copy=16394:awaiting:";

::testing::AssertionResult is_damaged(const std::string& text, std::string_view cause = {}) {
  return fails_with(
      ErrorCode::checkpoint_damaged, [&] { static_cast<void>(Checkpoint::parse(text)); }, cause);
}

TEST(CheckpointText, ReadsFormat1) {
  const Checkpoint checkpoint = Checkpoint::parse(format_1);
  EXPECT_EQ(checkpoint.source(), shop);
  EXPECT_EQ(checkpoint.position(), Lsn(0x16'B374'D848));
  EXPECT_EQ(checkpoint.data_position(), Lsn(0x16'B374'0000));

  const model::Tables& tables = checkpoint.tables()->tables();
  const Relation& lines = *tables.layouts.at(RelationId{16387});
  EXPECT_EQ(lines.qualified_name(), "public.Order lines");
  ASSERT_EQ(lines.columns().size(), 2U);
  EXPECT_TRUE(lines.columns()[0].key && !lines.columns()[1].key);
  EXPECT_EQ(lines.columns()[1].name, "café");
  EXPECT_EQ(lines.columns()[1].type_id, TypeId::varchar);
  EXPECT_EQ(lines.columns()[1].type_modifier, 13);
  EXPECT_EQ(tables.layouts.at(RelationId{16394})->identity(), ReplicaIdentity::nothing);

  const model::TableCopy half_done{
      .awaits_reset = false,
      .membership = 0x1f,
      .parts = {
          {RelationId{16390}, {.done = true}},
          {RelationId{16391}, {.attachment = 733, .filenode = 5, .horizon = 741, .copied = {{0, 8}, {.first = 16}}}}}};
  EXPECT_TRUE(tables.copies.at(RelationId{16387}) == half_done);
  EXPECT_TRUE(tables.copies.at(RelationId{16394}).awaits_reset);
}

TEST(CheckpointText, WritesFormat1) { EXPECT_EQ(Checkpoint::parse(format_1).to_string(), format_1); }

TEST(CheckpointText, KeepsAnyNameInPrintableAscii) {
  std::string name = " check=";
  for (int byte = 0; byte < 256; ++byte) name += static_cast<char>(byte);
  model::Tables tables;
  tables.layouts[RelationId{1}] =
      std::make_shared<Relation>(RelationId{1}, name, name, ReplicaIdentity::full, std::vector<Column>{{name}});
  const std::string text =
      Checkpoint({.database = name}, Lsn(~std::uint64_t{0}), Lsn(), std::make_shared<model::TableBook>(tables))
          .to_string();
  EXPECT_TRUE(std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }));
  const Checkpoint again = Checkpoint::parse(text);
  EXPECT_EQ(again.source().database, name);
  EXPECT_EQ(again.tables()->tables().layouts.at(RelationId{1})->columns().at(0).name, name);
}

TEST(CheckpointText, SurvivesAnEditor) {
  EXPECT_EQ(Checkpoint::parse("\xEF\xBB\xBF \t" + std::string(format_1) + " \r\n").to_string(), format_1);
}

TEST(CheckpointText, RefusesEveryTruncationAndEveryChangedByte) {
  for (std::size_t i = 0; i < format_1.size(); ++i) {
    std::string text(format_1);
    EXPECT_TRUE(is_damaged(text.substr(0, i))) << i;
    text[i] ^= 1;
    EXPECT_TRUE(is_damaged(text)) << i;
  }
}

TEST(CheckpointText, SaysWhatIsWrong) {
  EXPECT_TRUE(is_damaged(" \n", "empty"));
  EXPECT_TRUE(is_damaged("16/B374D848 hunter2", "not a Spillway checkpoint"));
  EXPECT_TRUE(is_damaged("spillway-checkpoint-2 anything", "upgrade"));
  EXPECT_TRUE(is_damaged(std::string(format_1.substr(0, 60)), "cut short"));
  EXPECT_TRUE(is_damaged(std::string(format_1) + " copy=1:awaiting:", "checksum"));
}

// CheckpointFile

class CheckpointFiles : public ::testing::Test {
 protected:
  TempDir home;
  const fs::path path = home / "checkpoint";
  CheckpointFile file{path};
};

TEST_F(CheckpointFiles, GiveBackTheLastOneStored) {
  EXPECT_EQ(file.load(), std::nullopt);
  write_file(home / "checkpoint.new", std::string(900, 'x'));  // as after a crash
  file.store(Checkpoint::parse(format_1));
  file.store(at(200));
  EXPECT_EQ(CheckpointFile(path).load(), at(200));
  EXPECT_EQ(std::distance(fs::directory_iterator(home.path()), {}), 1);
}

TEST_F(CheckpointFiles, NeverOverwriteAnotherInstancesWork) {
  EXPECT_EQ(file.load(), std::nullopt);
  CheckpointFile(path).store(at(300));
  EXPECT_THROW(file.store(at(200)), RetryLater);
  EXPECT_EQ(file.load(), at(300));
  file.store(at(400));
  CheckpointFile(path).store(at(600));
  EXPECT_THROW(file.store(at(500)), RetryLater);
}

TEST_F(CheckpointFiles, AreWrittenThroughALinkFromTheFirstRunOn) {
  fs::create_directory(home / "volume");
  fs::create_symlink("volume/kept", path);
  for (const std::uint64_t position : {100U, 200U}) {
    file.store(at(position));
    EXPECT_TRUE(fs::is_symlink(path));
    EXPECT_EQ(CheckpointFile(home / "volume/kept").load(), at(position));
  }
}

TEST_F(CheckpointFiles, KeepTheirPermissions) {
  constexpr fs::perms only_the_owner = fs::perms::owner_read | fs::perms::owner_write;
  file.store(at(100));
  fs::permissions(path, only_the_owner);
  file.store(at(200));
  EXPECT_EQ(fs::status(path).permissions(), only_the_owner);
}

TEST_F(CheckpointFiles, NameThePathThatIsWrong) {
  const auto load = [](const fs::path& from) { return [=] { static_cast<void>(CheckpointFile(from).load()); }; };
  const auto store = [](const fs::path& to) { return [=] { CheckpointFile(to).store(at(1)); }; };
  write_file(path, "");
  fs::create_symlink("loop", home / "loop");
  EXPECT_TRUE(fails_with(ErrorCode::checkpoint_damaged, load(path), path.string()));
  EXPECT_TRUE(fails_with(ErrorCode::checkpoint_io_failed, load(home.path()), "not a checkpoint file"));
  EXPECT_TRUE(fails_with(ErrorCode::checkpoint_io_failed, load(path / "below"), "checkpoint/below"));
  EXPECT_TRUE(fails_with(ErrorCode::checkpoint_io_failed, store(home / "missing/file"), "missing/file"));
  EXPECT_TRUE(fails_with(ErrorCode::checkpoint_io_failed, store(home / "loop"), "symbolic links"));
  EXPECT_TRUE(fails_with(ErrorCode::checkpoint_io_failed, store("")));
}

// Where to resume

class Resuming : public ::testing::Test {
 protected:
  Checkpoint start(const std::optional<Checkpoint>& checkpoint, Gap gap = Gap::refuse) const {
    check_usable(slot, server);
    return starting_point(checkpoint, slot, server, gap);
  }

  /// The code of the refusal, and whether it may pass.
  std::string verdict(const Checkpoint& checkpoint) const {
    try {
      return start(checkpoint).position().to_string();
    } catch (const Setback& setback) {
      return std::string(to_string(setback.code())) + (setback.outlook() == Outlook::passing ? ", wait" : ", doubt");
    } catch (const Error& error) {
      return std::string(to_string(error.code()));
    }
  }

  void promote_at(std::uint64_t fork) { server.forks[server.identity.timeline++] = Lsn(fork); }

  Server server{.identity = shop, .wal_end = Lsn(0x900)};
  SlotInfo slot{.name = "audit", .plugin = "pgoutput", .database = "my shop", .confirmed_flush_lsn = Lsn(0x100)};
};

TEST_F(Resuming, StartsAtTheCheckpointOrElseAtTheSlot) {
  EXPECT_EQ(start(std::nullopt), at(0x100));
  EXPECT_EQ(verdict(at(0x100)), "0/100");
  EXPECT_EQ(verdict(at(0x900)), "0/900");
  EXPECT_EQ(verdict(at(0xFF)), "slot_ahead");
  EXPECT_EQ(start(at(0xFF, 0x80), Gap::accept), at(0x100, 0x80));
  EXPECT_EQ(verdict(at(0x901)), "checkpoint_beyond_wal");
  server.is_standby = true;
  EXPECT_EQ(verdict(at(0x901)), "checkpoint_beyond_wal, wait");
}

TEST_F(Resuming, FollowsAFailoverUnlessDataIsPastTheFork) {
  promote_at(0x500);
  promote_at(0x700);
  EXPECT_EQ(verdict(at(0x400, 0x400)), "0/400");
  EXPECT_EQ(verdict(at(0xA00, 0x500)), "0/500");
  EXPECT_EQ(verdict(at(0x600, 0x501)), "timeline_diverged");
  EXPECT_EQ(start(at(0x600, 0x200)).source().timeline, 4U);

  const Checkpoint last = Checkpoint::parse(format_1);
  server.forks[shop.timeline] = server.wal_end = last.data_position();
  EXPECT_EQ(start(last).body(), last.body());
}

TEST_F(Resuming, RefusesATimelineThatTheServerNeverHad) {
  server.identity.timeline = 1;
  EXPECT_EQ(verdict(at(0x200)), "timeline_diverged");
  server.is_standby = true;
  EXPECT_EQ(verdict(at(0x200)), "timeline_diverged, doubt");
}

TEST_F(Resuming, RefusesEachMismatchWithItsOwnCode) {
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[&] { ++server.identity.system_id; }, "wrong_cluster"},
      {[&] { slot.database = server.identity.database = "other"; }, "wrong_database"},
      {[&] { server.identity.slot = "other"; }, "wrong_slot"},
      {[&] { slot.database = "other"; }, "wrong_database"},
      {[&] { slot.plugin = ""; }, "slot_unsuitable"},
      {[&] { slot.plugin = "wal2json"; }, "slot_unsuitable"},
      {[&] { slot.invalidated = "wal_removed"; }, "slot_invalidated"},
      {[&] { slot.two_phase = true; }, "slot_two_phase"},
      {[&] { slot.synced = server.is_standby = true; }, "slot_unsuitable, wait"},
      {[&] { slot.synced = true; }, "0/200"},
  };
  const std::pair sound(server, slot);
  for (const auto& [spoil, expected] : cases) {
    spoil();
    EXPECT_EQ(verdict(at(0x200)), expected);
    std::tie(server, slot) = sound;
  }
  EXPECT_TRUE(fails_with(
      ErrorCode::slot_missing, [&] { refuse_missing_slot(server, false); }, "create_slot"));
  EXPECT_TRUE(fails_with(
      ErrorCode::slot_missing, [&] { refuse_missing_slot(server, true); }, "snapshot"));
}

TEST(Keepalive, IsAnsweredSoThatAShutdownEndsAndNothingIsLost) {
  EXPECT_EQ(reply_to_keepalive(Lsn(9), Lsn(9)).flush, Lsn(9));
  EXPECT_EQ(reply_to_keepalive(Lsn(9), Lsn(5)).flush, Lsn());
  EXPECT_EQ(reply_to_keepalive(Lsn(9), Lsn(5)).write, Lsn(9));
}

// When to try again

TEST(Retrying, BacksOffUntilThereIsProgress) {
  RetryPolicy policy(30s, 300ms);
  for (const auto delay : {50ms, 100ms, 200ms, 300ms}) EXPECT_EQ(policy.delay_after(Outlook::passing, {}), delay);
  policy.on_connected();
  for (int i = 0; i < 100; ++i) ASSERT_EQ(policy.delay_after(Outlook::passing, {}), 300ms);
  policy.on_progress();
  EXPECT_EQ(policy.delay_after(Outlook::passing, {}), 50ms);
}

TEST(Retrying, LastsAsLongAsTheOutlookDeserves) {
  const std::vector<std::tuple<Outlook, bool, std::chrono::seconds>> cases{
      {Outlook::passing, false, 100s}, {Outlook::passing, true, 100s},     {Outlook::doubtful, false, 30s},
      {Outlook::doubtful, true, 30s},  {Outlook::unreachable, false, 30s}, {Outlook::unreachable, true, 100s},
      {Outlook::refused, false, 0s},   {Outlook::refused, true, 30s},
  };
  for (const auto& [outlook, has_connected, expected] : cases) {
    RetryPolicy policy(30s, 5s);
    if (has_connected) policy.on_connected();
    auto elapsed = 0s;
    while (elapsed < 100s && policy.delay_after(outlook, Instant(elapsed))) ++elapsed;
    EXPECT_EQ(elapsed, expected) << static_cast<int>(outlook) << ' ' << has_connected;
  }
}

TEST(Retrying, AnOutageDoesNotUseUpPatience) {
  RetryPolicy policy(30s, 5s);
  EXPECT_TRUE(policy.delay_after(Outlook::doubtful, Instant(0s)));
  EXPECT_TRUE(policy.delay_after(Outlook::passing, Instant(1h)));
  EXPECT_TRUE(policy.delay_after(Outlook::doubtful, Instant(2h)));
  EXPECT_FALSE(policy.delay_after(Outlook::doubtful, Instant(2h + 30s)));
}

// When to fetch in bulk

Lsn mib(std::uint64_t count) { return Lsn(count * MiB + 8); }

const BulkPolicy bulk(1 * GiB);
const Flow small_messages{.messages = 10'000, .bytes = 2'080'000};

Backlog backlog(std::uint64_t restart, std::uint64_t confirmed, std::uint64_t end) {
  return {mib(restart), mib(confirmed), mib(end), bulk.file_limit({})};
}

TEST(BulkPolicy, LooksOnlyAfterManySmallMessages) {
  EXPECT_TRUE(bulk.is_promising({.flow = small_messages}, mib(9000)));
  EXPECT_FALSE(BulkPolicy(0).is_promising({.flow = small_messages}, mib(9000)));
  EXPECT_FALSE(bulk.is_promising({.flow = {.messages = 100, .bytes = 20'000}}, mib(9000)));
  EXPECT_FALSE(bulk.is_promising({.flow = {.messages = 100, .bytes = 10 * MiB}}, mib(9000)));
  const Flow middling{.messages = 1000, .bytes = 1 * MiB};
  EXPECT_FALSE(bulk.is_promising({.flow = middling}, mib(200)));
  EXPECT_TRUE(bulk.is_promising({.flow = middling, .wants_pieces = true}, mib(200)));
  EXPECT_FALSE(bulk.is_promising({.flow = middling, .wants_pieces = true}, mib(800)));
}

TEST(BulkPolicy, TakesOverAnOpenTransactionOnlyEarlyAndToItsEnd) {
  const BulkPolicy::Reader reader{.position = mib(10), .flow = small_messages, .open_bytes = 2 * MiB};
  EXPECT_TRUE(bulk.is_promising(reader, mib(1000)));
  EXPECT_FALSE(bulk.is_promising(reader, mib(1100)));
  EXPECT_FALSE(bulk.is_promising({.flow = small_messages, .open_bytes = 100 * MiB}, mib(500)));
  EXPECT_FALSE(bulk.is_promising({.flow = small_messages, .open_bytes = 2 * MiB, .is_distant = true}, mib(600)));
  EXPECT_EQ(bulk.first(reader, backlog(10, 10, 500)).value().messages, 384 * MiB / 256 + 1);
  EXPECT_FALSE(bulk.first(reader, backlog(10, 10, 600))) << "where the server has a lower limit";
  EXPECT_TRUE(bulk.first(reader, {mib(10), mib(10), mib(1000), bulk.file_limit(reader)}));
  EXPECT_FALSE(bulk.next(reader, backlog(10, 500, 1000))) << "its file may take the whole budget";
}

// Otherwise each walsender's rereading would make the backlog for the next fetch.
TEST(BulkPolicy, StartsOnlyIfTheBacklogOutweighsTheRereading) {
  const BulkPolicy::Reader reader{.position = mib(1000), .flow = small_messages};
  EXPECT_FALSE(bulk.first(reader, backlog(1000, 1000, 1010)));
  EXPECT_EQ(bulk.first(reader, backlog(1000, 1000, 1020)).value().to, mib(1020));
  EXPECT_FALSE(bulk.first(reader, backlog(700, 1000, 1500)));
  const Stretch stretch = bulk.first(reader, backlog(700, 1000, 9000)).value();
  EXPECT_EQ(stretch.to, mib(1512));
  EXPECT_EQ(stretch.messages, 384 * MiB / 256 + 1);
  EXPECT_FALSE(bulk.first(reader, {mib(1000), mib(1000), mib(9000), 0}));
}

TEST(BulkPolicy, LeavesAloneWhatTheWalsenderHasDecodedAlready) {
  BulkPolicy::Reader reader{.position = mib(0), .flow = small_messages, .decoded_to = mib(500)};
  EXPECT_TRUE(bulk.first(reader, backlog(0, 0, 9000)));
  EXPECT_FALSE(bulk.first(reader, backlog(0, 0, 501)));
  reader.decoded_to = mib(600);
  EXPECT_FALSE(bulk.first(reader, backlog(0, 0, 9000)));
}

TEST(BulkPolicy, GoesOnWhileItPaysAndForOneLeg) {
  BulkPolicy::Reader reader{.position = mib(0), .flow = small_messages};
  EXPECT_EQ(bulk.next(reader, backlog(1500, 2000, 9000)).value().from, mib(2000));
  EXPECT_FALSE(bulk.next(reader, backlog(0, 2000, 9000)));
  EXPECT_TRUE(bulk.next(reader, backlog(0, 2000, 3000))) << "a walsender would reread as much";
  EXPECT_FALSE(bulk.next({.flow = {.messages = 100, .bytes = 10 * MiB}}, backlog(1500, 2000, 9000)));
  EXPECT_FALSE(bulk.next(reader, backlog(4000, 4100, 9000)));
  EXPECT_FALSE(bulk.next(reader, backlog(1500, 2000, 2050)));
  reader.until = mib(2001);
  EXPECT_EQ(bulk.next(reader, backlog(1500, 2000, 2050)).value().to, mib(2001));
}

TEST(BulkPolicy, CutsIntoPiecesOnlyWhatIsWorthIt) {
  const auto ends_of_chain = [](BulkPolicy::Reader reader, std::uint64_t restart, std::uint64_t end) {
    reader.flow = small_messages;
    reader.wants_pieces = true;
    std::vector<std::uint64_t> ends;
    Backlog left{mib(restart), reader.position, mib(end), bulk.file_limit({})};
    for (auto stretch = bulk.first(reader, left); stretch; stretch = bulk.next(reader, left)) {
      ends.push_back((left.confirmed = stretch->to).value() / MiB);
    }
    return ends;
  };
  using Ends = std::vector<std::uint64_t>;
  EXPECT_EQ(ends_of_chain({.position = mib(0)}, 0, 300), (Ends{100, 200, 300}));
  EXPECT_EQ(ends_of_chain({.position = mib(0)}, 0, 36), (Ends{16, 36}));
  EXPECT_EQ(ends_of_chain({.position = mib(0)}, 0, 20), (Ends{20}));
  EXPECT_EQ(ends_of_chain({.position = mib(0)}, 0, 2000), (Ends{512, 1024, 1536, 2000}));
  EXPECT_EQ(ends_of_chain({.position = mib(140)}, 0, 440), (Ends{240, 340, 440}));
  EXPECT_EQ(ends_of_chain({.position = mib(0), .open_bytes = 1}, 0, 300), (Ends{300}));
}

TEST(BulkPolicy, StaysClearOfARecordThatIsOnlyPartlyFlushed) {
  const Backlog cut_at_a_page{mib(0), mib(0), Lsn(100 * MiB), bulk.file_limit({})};
  EXPECT_LT(bulk.first({.position = mib(0), .flow = small_messages}, cut_at_a_page).value().to, Lsn(100 * MiB - 8192));
}

// Ack

class Acks : public ::testing::Test {
 protected:
  ::testing::AssertionResult has_failed() const {
    return fails_with(ErrorCode::sink_failed, [&] { inbox->rethrow_failure(); });
  }

  std::atomic<int> wakes = 0;
  std::shared_ptr<AckInbox> inbox = std::make_shared<AckInbox>([this] { ++wakes; });
  std::shared_ptr<Completion> completion = std::make_shared<Completion>(inbox);
  Ack ack{completion};
};

TEST_F(Acks, FinishWhenEveryPartIsDoneOnAnyThread) {
  {
    std::vector<std::jthread> workers(4);
    for (std::jthread& worker : workers) worker = std::jthread([part = ack.split()]() mutable { part.done(); });
  }
  EXPECT_FALSE(completion->is_done());
  ack.done();
  EXPECT_TRUE(completion->is_done());
  EXPECT_EQ(wakes, 1);
  EXPECT_FALSE(has_failed());
}

TEST_F(Acks, AreAnsweredOnce) {
  const Ack other = ack.split();
  ack.done();
  ack.done();
  ack.fail();
  EXPECT_FALSE(ack);
  EXPECT_FALSE(completion->is_done());
  EXPECT_FALSE(has_failed());
  EXPECT_TRUE(fails_with(ErrorCode::invalid_use, [&] { static_cast<void>(ack.split()); }));
}

TEST_F(Acks, FailWhenDropped) {
  static_cast<void>(ack.split());
  ack.done();
  EXPECT_TRUE(has_failed());
  EXPECT_FALSE(completion->is_done());
}

TEST_F(Acks, FailWhenOverwritten) {
  ack = Ack();
  EXPECT_TRUE(has_failed());
  EXPECT_EQ(wakes, 1);
}

TEST_F(Acks, KeepTheFirstReason) {
  ack.split().fail(RetryLater(5ms));
  ack.fail(std::runtime_error("later"));
  EXPECT_THROW(inbox->rethrow_failure(), RetryLater);
}

}  // namespace
}  // namespace spillway::test
