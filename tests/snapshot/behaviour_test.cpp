#include <algorithm>
#include <map>
#include <set>

#include "integration/harness.hpp"
#include "snapshot/page_ranges.hpp"

namespace spillway::test {
namespace {

struct SnapshotScene : Scene {
  explicit SnapshotScene(const std::string& database_options = {})
      : Scene(Cluster::shared(), Slot::missing, database_options) {
    options.create_slot = true;
    options.snapshot = SnapshotMode::initial;
  }

  [[nodiscard]] bool shows(const std::string& line) const {
    return wait_until([&] { return count(line) > 0; });
  }

  [[nodiscard]] std::ptrdiff_t count(const std::string& prefix) const {
    const Lines lines = sink.lines();
    return std::count_if(lines.begin(), lines.end(), [&](const std::string& line) { return line.starts_with(prefix); });
  }
};

const Lines first_row{"reset t", "read t 1|hush"};

TEST(SnapshotModes, InitialCopiesOnceAndSaysSoInEachRun) {
  SnapshotScene scene;
  scene.insert(1);
  EXPECT_EQ(scene.drain(), first_row);
  EXPECT_EQ(scene.sink.snapshots_completed, 1);
  EXPECT_EQ(scene.stats.snapshot.tables_done, 1U);
  EXPECT_EQ(scene.stats.snapshot.rows, 1U);
  EXPECT_EQ(scene.stats.snapshot.share_done, 1);
  scene.insert(2);
  EXPECT_EQ(scene.drain(), inserted({2}));
  EXPECT_EQ(scene.sink.snapshots_completed, 2);
  EXPECT_EQ(scene.db.column("select slot_name from pg_replication_slots where not temporary"), Lines{"s"});
}

TEST(SnapshotModes, AlwaysAndASinkWithoutACheckpointCopyAtEachStart) {
  for (const SnapshotMode mode : {SnapshotMode::always, SnapshotMode::initial}) {
    SnapshotScene scene;
    scene.options.snapshot = mode;
    scene.sink.keeps_checkpoint = mode == SnapshotMode::always;
    scene.insert(1);
    EXPECT_EQ(scene.drain(), first_row);
    scene.insert(2);
    EXPECT_EQ(scene.drain(), first_row + Lines{"read t 2|hush"});
  }
}

TEST(SnapshotModes, NoneCopiesOnlyOnRequestAndInitialMakesUpForIt) {
  SnapshotScene scene;
  scene.db.exec("create table u(id int); insert into u values (7)");
  scene.insert(1);
  scene.options.snapshot = SnapshotMode::none;
  EXPECT_EQ(scene.drain(), Lines{});
  {
    Background stream = scene.start();
    stream->request_snapshot({{.name = "t"}, {.name = "absent"}});
    EXPECT_TRUE(wait_until([&] { return scene.sink.snapshots_completed == 1; }));
    EXPECT_TRUE(scene.log.shows("public.absent"));
    EXPECT_EQ(scene.sink.news(), first_row);
  }
  scene.options.snapshot = SnapshotMode::initial;
  EXPECT_EQ(scene.drain(), (Lines{"reset u", "read u 7"}));
}

TEST(SnapshotModes, ATemporarySlotStartsAfreshWhenItsConnectionIsLost) {
  SnapshotScene scene;
  scene.options.temporary_slot = true;
  scene.insert(1);
  Background stream = scene.start();
  ASSERT_TRUE(stream.catches_up(scene.db));
  scene.db.exec("select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = 's'");
  EXPECT_TRUE(wait_until([&] { return scene.sink.snapshots_completed == 2; }));
  EXPECT_EQ(scene.sink.lines(), first_row + first_row);
}

TEST(SnapshotResume, CarriesOnInsideATableWhateverTheMode) {
  constexpr int rows = 20'000;
  SnapshotScene scene;
  scene.db.exec(fill(1, rows));
  scene.options.max_inflight_lag = 128 * KiB;
  scene.options.max_spill_bytes = 0;
  scene.options.batch.transactions = 8;
  scene.sink.before_flush = [&](const Checkpoint& checkpoint) {
    EXPECT_LT(checkpoint.to_string().size(), 400U);
    if (scene.count("read") > rows / 2) throw Error(ErrorCode::sink_failed, "killed");
  };
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::sink_failed));
  EXPECT_EQ(scene.sink.snapshots_completed, 0);
  EXPECT_LE(scene.stats.peak_resident_bytes, scene.options.max_inflight_lag);

  scene.sink.before_flush = [](const Checkpoint&) {};
  scene.options.snapshot = SnapshotMode::none;
  scene.drain();
  const Lines lines = scene.sink.lines();
  EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), 1U + rows);
  EXPECT_EQ(scene.count("reset"), 1);
  const int rows_in_a_range = 1100;
  EXPECT_LE(scene.count("read"), rows + 2 * rows_in_a_range);
  EXPECT_EQ(scene.sink.snapshots_completed, 1);
}

TEST(SnapshotResume, StartsAgainIfTheTableIsRewrittenInsideItsFirstRange) {
  SnapshotScene scene;
  scene.db.exec(fill(1, 500));
  scene.options.max_inflight_lag = 128 * KiB;
  scene.options.batch.transactions = 1;
  scene.sink.before_flush = [&](const Checkpoint&) {
    if (scene.count("read") > 0) throw Error(ErrorCode::sink_failed, "killed");
  };
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::sink_failed));
  ASSERT_LT(scene.count("read"), 500);
  scene.sink.before_flush = [](const Checkpoint&) {};
  scene.db.exec("alter table t alter id type bigint using -id");
  scene.drain();
  EXPECT_EQ(scene.count("reset"), 2);
}

TEST(SnapshotResume, TheStreamAndTheSlotAdvanceBetweenRounds) {
  SnapshotScene scene;
  scene.db.exec("create table big(id int primary key, v text)");
  scene.drain();
  scene.db.exec("insert into big select g, repeat('x', 100) from generate_series(1, 5000) g");
  scene.drain();
  scene.options.max_inflight_lag = 32 * KiB;
  scene.options.snapshot_round = 1ms;
  Sql writer = scene.db.connect();
  int reads = 0;
  int reads_before_the_insert = 0;
  scene.sink.on_change = [&](const Change& change) {
    if (change.op() == Op::read && ++reads == 1) writer.exec("insert into t values (1)");
    if (change.op() == Op::insert) reads_before_the_insert = change.backfilling() ? -1 : reads;
  };
  Background stream = scene.start();
  stream->request_snapshot({{.name = "big"}});
  ASSERT_TRUE(scene.shows("read big 5000|"));
  stream.stop();
  EXPECT_GT(reads_before_the_insert, 0);
  EXPECT_LT(reads_before_the_insert, 2500);
}

TEST(SnapshotMembership, FollowsTablesThatComeAndGo) {
  SnapshotScene scene;
  scene.db.exec("create publication chosen for table t; create table u(id int primary key); insert into u values (1)");
  scene.options.publications = {"chosen"};
  Background stream = scene.start();
  const auto news_after = [&](const std::string& sql) {
    const int completed = scene.sink.snapshots_completed;
    scene.db.exec(sql);
    EXPECT_TRUE(wait_until([&] { return scene.sink.snapshots_completed > completed; })) << sql;
    return scene.sink.news();
  };
  ASSERT_TRUE(stream.catches_up(scene.db));
  EXPECT_EQ(scene.sink.news(), Lines{"reset t"});
  EXPECT_EQ(news_after("alter publication chosen add table u"), (Lines{"reset u", "read u 1"}));
  EXPECT_EQ(news_after("alter publication chosen drop table u; update u set id = 2;"
                       "alter publication chosen add table u; update u set id = 3"),
            (Lines{"reset u", "read u 3"}));
  EXPECT_EQ(news_after("drop table u; create table u(id int primary key); insert into u values (4);"
                       "alter publication chosen add table u; insert into u values (5)"),
            (Lines{"reset u", "read u 4", "read u 5"}));
}

TEST(SnapshotMembership, WaitsForACommitThatQueriesCannotSeeYet) {
  Cluster cluster({.settings = {{"synchronous_standby_names", "nobody"}, {"synchronous_commit", "local"}}});
  Scene scene(cluster);
  scene.db.exec("create publication chosen for table t");
  scene.options.publications = {"chosen"};
  scene.options.snapshot = SnapshotMode::initial;
  scene.sink.on_change = [](const Change& change) {
    if (change.has_after()) {
      EXPECT_EQ(change.relation().columns()[0].type->kind, Type::Kind::enumeration);
    }
  };
  Background stream = scene.start();
  ASSERT_TRUE(stream.catches_up(scene.db));
  const std::jthread writer([&] {
    scene.db.connect().exec(R"(set synchronous_commit = on; create type e as enum ('a');
      create table u(id e primary key); alter publication chosen add table u; insert into u values ('a'))");
  });
  const std::string waiting = " from pg_stat_activity where wait_event = 'SyncRep'";
  EXPECT_TRUE(wait_until([&] { return !scene.db.rows("select" + waiting).empty(); }));
  std::this_thread::sleep_for(100ms);
  scene.db.exec("select pg_cancel_backend(pid)" + waiting);
  EXPECT_TRUE(wait_until([&] { return scene.sink.snapshots_completed == 2; }));
  EXPECT_EQ(scene.sink.lines(), (Lines{"reset t", "reset u", "read u a"}));
}

/// `root` is published under its own name, and has the row 1 in partition `one`.
struct PartitionScene : SnapshotScene {
  explicit PartitionScene(const std::string& key = "primary key") {
    db.exec("create table root(id int " + key + R"() partition by list (id);
      create table one partition of root for values in (1); insert into root values (1);
      create publication chosen for table root with (publish_via_partition_root))");
    options.publications = {"chosen"};
  }

  Lines after(const std::string& sql) {
    db.exec(sql);
    return drain();
  }
};

const Lines first_partition{"reset root", "read root 1"};
const std::string attach_two = "alter table root attach partition two for values in (2);";
const std::string detach_two = "alter table root detach partition two;";
const std::string make_two = "create table two(id int not null); insert into two values (2);";

TEST(SnapshotPartitions, ANewOneIsCopiedAloneAndOneThatWasAwayWithItsTable) {
  PartitionScene scene;
  EXPECT_EQ(scene.drain(), first_partition);
  EXPECT_EQ(scene.after(make_two + attach_two), Lines{"read root 2"});
  EXPECT_EQ(scene.after("vacuum (full, freeze) pg_inherits, root"), Lines{});
  EXPECT_EQ(scene.after(detach_two + "truncate two;" + attach_two), first_partition);
  EXPECT_EQ(scene.after(detach_two), Lines{});
  EXPECT_EQ(scene.after(attach_two), first_partition);

  const std::string two = scene.db.value("select 'two'::regclass::oid");
  EXPECT_TRUE(contains(scene.sink.resume()->body(), ',' + two));
  EXPECT_EQ(scene.after("drop table two"), Lines{});
  EXPECT_FALSE(contains(scene.sink.resume()->body(), ',' + two));
}

TEST(SnapshotPartitions, OneThatIsHalfDetachedIsLeftOut) {
  PartitionScene scene;
  scene.db.exec(make_two + attach_two);
  Sql reader = scene.db.connect();
  reader.exec("begin; select from root");
  Sql detacher = scene.db.connect();
  detacher.exec("set lock_timeout = '10ms'");
  EXPECT_ANY_THROW(detacher.exec("alter table root detach partition two concurrently"));
  ASSERT_TRUE(scene.db.holds("select bool_or(inhdetachpending) from pg_inherits"));
  EXPECT_EQ(scene.drain(), first_partition);
}

TEST(SnapshotPartitions, WithoutAKeyOnlyANewOneWithRowsCallsForTheWholeTable) {
  PartitionScene scene("");
  EXPECT_EQ(scene.drain(), first_partition);
  EXPECT_EQ(scene.after("create table three partition of root for values in (3)"), Lines{});
  scene.options.snapshot_workers = 1;
  EXPECT_EQ(scene.after(make_two + attach_two), first_partition + Lines{"read root 2"});
}

TEST(SnapshotPartitions, AGrantOnTheRootSufficesUnlessTheyAreByHash) {
  PartitionScene scene;
  scene.db.exec(R"(
    create schema closed; create table closed.rest partition of root default; insert into root values (7);
    create role root_reader login replication; grant select on root to root_reader)");
  scene.options.conninfo += " user=root_reader";
  scene.options.snapshot_workers = 1;
  EXPECT_EQ(scene.drain(), first_partition + Lines{"read root 7"});
  scene.db.exec(R"(
    create table two partition of root for values in (2) partition by hash (id);
    create table hashed partition of two for values with (modulus 1, remainder 0))");
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::permission_denied, "public.hashed"));
}

TEST(SnapshotObstacles, ATableThatChangesUnderTheSnapshotIsCopiedAsItIsAfterwards) {
  const std::map<std::string, std::string> cases{
      {"alter table u alter a type bigint using a * 10", "read u 10|2"},
      {"alter table u drop a; alter table u add a int default 3", "read u 2|3"},
      {"alter table u rename a to c; alter table u rename b to a; alter table u rename c to b", "read u 1|2"},
      {"alter table u rename to old; create unlogged table u as select 8 a, 9 b", "read old 1|2"}};
  for (const auto& entry : cases) {
    SCOPED_TRACE(entry.first);
    SnapshotScene scene;
    scene.db.exec("create table u(a int, b int); insert into u values (1, 2)");
    // Tables of one estimated size are copied in the order of their making, so the sink can hold the round inside t.
    Sql other = scene.db.connect();
    Gate settled;
    scene.sink.on_change = [&](const Change& change) {
      if (change.op() == Op::read && change.relation().name() == "t") settled.pass();
    };
    scene.db.exec(fill(1, 2000));
    scene.options.max_inflight_lag = 32 * KiB;
    scene.options.snapshot_workers = 1;
    Background stream = scene.start();
    ASSERT_TRUE(settled.is_reached());
    other.exec(entry.first);
    settled.open();
    ASSERT_TRUE(stream.catches_up(scene.db));
    EXPECT_TRUE(scene.log.shows("next round"));
    EXPECT_EQ(scene.count("read") - scene.count("read t "), 1);
    EXPECT_EQ(scene.count(entry.second), 1);
  }
}

TEST(SnapshotObstacles, LockedTablesDoNotProlongARound) {
  SnapshotScene scene;
  scene.db.exec("create table u(); create table v(); create table w()");
  scene.options.snapshot_round = 1ms;
  Sql other = scene.db.connect();
  // The reader asks for a password for each worker, once the snapshot is taken.
  bool locked = false;
  scene.options.password = [&] {
    if (!locked &&
        other.holds(
            "select count(*) > 0 from pg_replication_slots where temporary and database = current_database()")) {
      other.exec("begin; lock t, u, v, w");
      locked = true;
    }
    return std::string();
  };
  Background stream = scene.start();
  ASSERT_TRUE(scene.log.shows("waits for the open transaction"));
  EXPECT_TRUE(contains(scene.log.text(), "public.t is locked"));
  EXPECT_FALSE(contains(scene.log.text(), "public.w is locked"));
}

TEST(SnapshotObstacles, AnOldTransactionIsNamedAndHoldsUpOnlyTheCopy) {
  SnapshotScene scene;
  scene.db.exec("create table u(id int)");
  scene.drain();
  Sql old = scene.db.connect();
  old.exec("begin; insert into u values (1)");
  {
    Background stream = scene.start();
    stream->request_snapshot({{.name = "u"}});
    EXPECT_TRUE(scene.log.shows("server process " + old.value("select pg_backend_pid()")));
    scene.insert(1);
    EXPECT_TRUE(scene.shows("insert t 1|hush"));
  }
  EXPECT_TRUE(wait_until([&] { return scene.db.holds("select count(*) = 1 from pg_replication_slots"); }));
  old.exec("commit");
  EXPECT_EQ(scene.drain(), inserted({1}) + (Lines{"reset u", "read u 1"}));
}

TEST(SnapshotObstacles, AnOutboxLosesNothingWhileItAwaitsItsReset) {
  SnapshotScene scene;
  scene.db.exec("alter publication p set (publish = 'insert')");
  scene.db.create_slot("s");
  scene.db.exec("insert into t values (1, 'hush'); delete from t");
  EXPECT_EQ(scene.drain(), inserted({1}) + Lines{"reset t"});
}

TEST(SnapshotObstacles, MissingRightsNameTheTableAndTimeoutsDoNotApply) {
  SnapshotScene scene;
  scene.db.exec(R"(
    create role copier login replication;
    alter role copier set statement_timeout = '30ms';
    alter role copier set idle_in_transaction_session_timeout = '30ms';
    insert into t values (1, 'hush'))");
  scene.options.conninfo += " user=copier";
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::permission_denied, "public.t"));
  scene.db.exec("grant select (id, v, ctid, xmin) on t to copier; alter table t enable row level security");
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::permission_denied, "public.t"));
  EXPECT_EQ(scene.sink.snapshots_completed, 0);

  scene.db.exec("alter role copier bypassrls");
  scene.sink.before_flush = [](const Checkpoint&) { std::this_thread::sleep_for(100ms); };
  EXPECT_EQ(scene.drain(), first_row);
  EXPECT_EQ(scene.stats.reconnects, 0U);
}

TEST(SnapshotObstacles, ACharacterThatUnicodeLacksIsReplaced) {
  SnapshotScene scene("template template0 encoding 'WIN1252'");
  scene.db.exec(R"(alter table t rename v to "é"; insert into t values (1, convert_from('\xe98121', 'WIN1252')))");
  EXPECT_EQ(scene.drain().back(), "read t 1|é\uFFFD!");
}

TEST(PageRanges, StaySmallHoweverLargeTheTable) {
  constexpr std::uint32_t terabyte = 1U << 27;
  snapshot::PageRanges copied;
  snapshot::PageRanges left = snapshot::complement(copied);
  const snapshot::PageRange slow = snapshot::take_front(left, 1024, terabyte);
  while (!left.empty()) snapshot::add(copied, snapshot::take_front(left, 1024, terabyte));
  EXPECT_EQ(copied, (snapshot::PageRanges{{1024, snapshot::PageRange::open_end}}));
  EXPECT_EQ(snapshot::complement(copied), snapshot::PageRanges{slow});
  EXPECT_EQ(snapshot::count_pages(copied, terabyte), terabyte - 1024);
}

TEST(CacheExample, LoadsStaysFreshAndReadsItsWrites) {
  Database db;
  db.exec(
      R"(create table products(id bigint primary key, name text not null); create publication products for table products;
             insert into products values (1, 'tea'))");
  Process cache({program("cache")}, {.env = {{"PGHOST", "127.0.0.1"},
                                             {"PGPORT", std::to_string(db.cluster().port())},
                                             {"PGUSER", "postgres"},
                                             {"PGDATABASE", db.name()}}});
  cache.write_input("get 1\n");
  ASSERT_TRUE(wait_until([&] { return !cache.output().empty(); })) << cache.errors();
  db.exec("update products set id = 2");
  cache.write_input("set 3 green tea\nget 1\nget 2\n");
  cache.close_input();
  EXPECT_EQ(cache.wait(), 0) << cache.errors();
  EXPECT_EQ(cache.output(), "1: tea\n3: green tea\n1: (none)\n2: tea\n");
}

}  // namespace
}  // namespace spillway::test
