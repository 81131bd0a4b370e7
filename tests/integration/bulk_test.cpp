// Catching up in bulk gives the same rows as a walsender, under the same faults, and within its bound on the server.

#include <mutex>
#include <regex>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "integration/harness.hpp"
#include "integration/proxy.hpp"

namespace spillway::test {
namespace {

constexpr int rows = 40'000;

/// Commits `fill(first, last)` twenty rows at a time. A checkpoint now and then stands in for the passing of
/// time, which gives a slot places to restart from.
void fill_slowly(Sql& db, int first, int last) {
  for (int from = first; from <= last; from += 4000) {
    db.exec("do $$ begin for i in " + std::to_string(from) + ".." + std::to_string(std::min(from + 3999, last)) +
            " by 20 loop insert into t select id, rpad('" + secret +
            "', 100, 'x') from generate_series(i, i + 19) id; commit; end loop; end $$");
    db.exec("checkpoint");
  }
  std::this_thread::sleep_for(60ms);  // to count as behind
}

/// Needs `log_temp_files`.
std::uint64_t largest_temporary_file(const Cluster& cluster) {
  const std::string log = cluster.log();
  const std::regex file(R"(temporary file: .* size (\d+))");
  std::uint64_t largest = 0;
  for (std::sregex_iterator match(log.begin(), log.end(), file); match != std::sregex_iterator(); ++match) {
    largest = std::max<std::uint64_t>(largest, std::stoull((*match)[1]));
  }
  return largest;
}

/// Limits under which `rows` take several fetches.
struct BulkScene : Scene {
  explicit BulkScene(Cluster& cluster = Cluster::shared()) : Scene(cluster) { options.max_bulk_bytes = 3 * MiB; }

  [[nodiscard]] bool has_only_its_slot() {
    return wait_until([&] { return db.column("select slot_name from pg_replication_slots") == Lines{"s"}; });
  }

  /// Calls `action` on the reader's thread, just after it has turned to the first fetch, or a later one.
  void in_mid_fetch(const std::function<void()>& action, int fetch = 1) const {
    struct Watcher final : spdlog::sinks::base_sink<std::mutex> {
      void sink_it_(const spdlog::details::log_msg& line) override {
        if (fmt::to_string(line.payload).starts_with("fetching") && launches_to_skip-- == 0) action();
      }
      void flush_() override {}
      std::function<void()> action;
      int launches_to_skip = 0;
    };
    const auto watcher = std::make_shared<Watcher>();
    watcher->action = action;
    watcher->launches_to_skip = fetch;
    log.logger()->sinks().push_back(watcher);
  }
};

TEST(Bulk, GivesWhatAWalsenderGives) {
  for (const bool messages : {false, true}) {
    BulkScene scene;
    scene.stream_eagerly();
    scene.options.messages = messages;
    scene.db.create_slot("plain");
    fill_slowly(scene.db, 1, 8000);
    for (int first = 8001; first < rows; first += 8000) {
      Sql open = scene.db.connect();  // spans the end of a fetch
      const int id = -first;
      open.exec("begin;" + fill(id, id + 9) + "savepoint a;" + fill(id + 10, id + 900));
      fill_slowly(scene.db, first, first + 7999);
      open.exec("rollback to a; update t set v = null where id = " + std::to_string(id) + "; commit");
      scene.db.exec(R"(create table if not exists "é'"(a int); alter table "é'" add c)" + std::to_string(first) +
                    R"( text; insert into "é'" values (1); truncate "é'"; delete from t where id = )" +
                    std::to_string(first) + "; select pg_logical_emit_message(on_commit, 'p', 'm') " +
                    "from unnest('{t,f}'::bool[]) on_commit");
    }
    const Lines lines = scene.drain();
    EXPECT_GE(scene.stats.bulk_fetches, 3U);
    EXPECT_EQ(scene.stats.reconnects, 0U);

    scene.options.slot = "plain";
    scene.options.max_bulk_bytes = 0;
    scene.sink.restore(std::nullopt);
    EXPECT_EQ(lines, scene.drain());
    EXPECT_GT(lines.size(), std::size_t{rows});
    EXPECT_EQ(scene.stats.bulk_fetches, 0U);
  }
}

TEST(Bulk, FreesWalAndGoesOnToLiveRows) {
  BulkScene scene;
  scene.options.max_bulk_bytes = 2 * MiB;  // so that the backlog takes more than one leg
  scene.sink.keeps_checkpoint = false;
  fill_slowly(scene.db, 1, rows);
  const Lsn middle = wal_end(scene.db);
  fill_slowly(scene.db, rows + 1, 2 * rows);
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  scene.insert(0);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 2 * rows) + inserted({0}));
  EXPECT_GE(run->stats().bulk_fetches, 3U);
  EXPECT_EQ(run->stats().reconnects, 0U);
  EXPECT_TRUE(wait_until([&] { return inspect_slot(scene.options).value().restart_lsn > middle; }));
  EXPECT_TRUE(scene.has_only_its_slot());
}

TEST(Bulk, ARunThatEndsInItFreesWalToo) {
  BulkScene scene;
  fill_slowly(scene.db, 1, rows - 4000);
  const Lsn late = wal_end(scene.db);
  fill_slowly(scene.db, rows - 3999, rows);
  scene.options.until = wal_end(scene.db);
  scene.insert(0);
  scene.start().join();
  EXPECT_EQ(scene.sink.news(), filled(1, rows));
  EXPECT_GE(inspect_slot(scene.options).value().restart_lsn, late);
  EXPECT_EQ(scene.drain(), inserted({0}));
}

TEST(Bulk, TakesOneLargeTransactionOnlyIfItHasCommittedAndFits) {
  BulkScene scene;
  scene.stream_eagerly();
  scene.options.max_bulk_bytes = 64 * MiB;
  Sql writer = scene.db.connect();
  writer.exec("begin;" + fill(1, rows) + "savepoint a;" + fill(-5000, -1));
  EXPECT_EQ(scene.drain(), Lines());
  EXPECT_EQ(scene.stats.bulk_fetches, 0U);
  writer.exec("rollback to a; commit");
  EXPECT_EQ(scene.drain(), filled(1, rows));

  int last = rows;
  for (const auto& [limit, fetches] : {std::pair(64 * MiB, 1U), std::pair(4 * MiB, 0U)}) {
    scene.options.max_bulk_bytes = limit;
    scene.db.exec("select pg_drop_replication_slot('s'); checkpoint");
    scene.db.create_slot("s");
    scene.sink.restore(std::nullopt);
    scene.db.exec("begin;" + fill(last + 1, last + rows) + "savepoint a;" + fill(-5000, -1) + "rollback to a; commit");
    EXPECT_EQ(scene.drain(), filled(last + 1, last + rows));
    EXPECT_EQ(scene.stats.bulk_fetches, fetches);
    last += rows;
  }
}

TEST(Bulk, GivesALoneTransactionTheWholeBudget) {
  Cluster cluster({.settings = {{"log_temp_files", "0"}, {"work_mem", "64kB"}}});
  BulkScene scene(cluster);
  scene.stream_eagerly();
  scene.options.max_bulk_bytes = 48 * MiB;
  scene.db.exec(fill(1, 4 * rows + 10'000));
  std::this_thread::sleep_for(60ms);
  EXPECT_EQ(scene.drain(), filled(1, 4 * rows + 10'000));
  EXPECT_EQ(scene.stats.bulk_fetches, 1U) << scene.log.text();
  EXPECT_GT(largest_temporary_file(cluster), scene.options.max_bulk_bytes / 2);
  EXPECT_LE(largest_temporary_file(cluster), scene.options.max_bulk_bytes);
}

TEST(Bulk, FitsItsFileWhenSmallTransactionsFollowAnOpenOne) {
  Cluster cluster;  // so that the WAL is this test's alone
  BulkScene scene(cluster);
  scene.stream_eagerly();
  scene.options.max_bulk_bytes = 16 * MiB;
  // Far more to send than there is WAL.
  scene.db.exec("create table swelling(n numeric); insert into swelling select 1e300 from generate_series(1, 10000)");
  scene.db.exec(R"(do $$ begin for i in 1..700 loop
                     insert into swelling select 1e300 from generate_series(1, 100); commit; end loop; end $$)");
  std::this_thread::sleep_for(60ms);
  EXPECT_EQ(scene.drain().size(), 80'000U);
  EXPECT_GT(scene.stats.bulk_fetches, 0U) << scene.log.text();
  EXPECT_FALSE(contains(cluster.log(), "exceeds"));
}

TEST(Bulk, AStopWhileWalIsFreedLeavesNoQueryBehind) {
  BulkScene scene;
  // A stand-in for long rereading, which the server does not give up just because its client has gone.
  scene.db.exec(R"(set allow_system_table_mods = on;
    alter function pg_replication_slot_advance rename to advance;
    create function pg_catalog.pg_replication_slot_advance(name, pg_lsn) returns void language sql
      set client_connection_check_interval = 0 as 'select pg_sleep(60)')");
  fill_slowly(scene.db, 1, rows);
  const auto is_freeing = [&] {
    return scene.db.value("select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == "1";
  };
  Background run = scene.start();
  ASSERT_TRUE(wait_until(is_freeing));
  run.stop();
  EXPECT_TRUE(wait_until([&] { return !is_freeing(); }));
}

TEST(Bulk, TakesATransactionThatOutgrowsAPieceInOneStretch) {
  Cluster cluster;  // so that the WAL is this test's alone
  BulkScene scene(cluster);
  scene.stream_eagerly();
  scene.options.max_bulk_bytes = 64 * MiB;
  fill_slowly(scene.db, 1, 4000);
  scene.db.exec(fill(4001, 2 * rows));
  EXPECT_EQ(scene.drain(), filled(1, 2 * rows));
  EXPECT_EQ(scene.stats.bulk_fetches, 2U) << scene.log.text();
  EXPECT_EQ(scene.stats.reconnects, 0U);
  EXPECT_TRUE(scene.has_only_its_slot());
}

TEST(Bulk, KeepsToItsBoundWhenATransactionIsTooLarge) {
  // The first has too many rows. The second has little WAL, and values that swell as they are sent.
  for (const std::string& sql : {fill(8001, rows), std::string("insert into t select id, repeat('x', 20000) from "
                                                               "generate_series(8001, 9000) id")}) {
    for (const bool streaming : {true, false}) {
      Cluster cluster({.settings = {{"log_temp_files", "0"}, {"work_mem", "64kB"}}});
      BulkScene scene(cluster);
      scene.stream_eagerly();
      scene.options.streaming = streaming;
      fill_slowly(scene.db, 1, 8000);
      scene.db.exec(sql);
      fill_slowly(scene.db, rows + 1, rows + 4000);
      EXPECT_EQ(std::to_string(scene.drain().size()), scene.db.value("select count(*) from t"));
      ASSERT_TRUE(scene.has_only_its_slot());

      const std::uint64_t largest = largest_temporary_file(cluster);
      EXPECT_GT(largest, 0U);
      EXPECT_LE(largest, scene.options.max_bulk_bytes / 2);
    }
  }
}

TEST(Bulk, DoesNotDecodeAnUnstreamedTransactionOverAndOver) {
  for (const int rows_before : {0, 4000}) {
    Cluster cluster;  // so that the WAL is this test's alone
    BulkScene scene(cluster);
    scene.options.streaming = false;
    fill_slowly(scene.db, 1, rows_before);
    scene.db.exec(fill(rows_before + 1, rows));
    std::this_thread::sleep_for(60ms);
    EXPECT_EQ(scene.drain(), filled(1, rows));
    EXPECT_LE(scene.stats.bulk_fetches, rows_before == 0 ? 0U : 2U);
    EXPECT_FALSE(contains(cluster.log(), "temp_file_limit"));
  }
}

TEST(Bulk, NeedsALimitOnTheServerAndSlotsToSpare) {
  Cluster cluster({.settings = {{"max_replication_slots", "5"}}});
  BulkScene scene(cluster);
  for (const char* slot : {"a", "b", "c"}) scene.db.create_slot(slot);
  fill_slowly(scene.db, 1, 8000);
  const auto fetches = [&](const std::string& slot) {
    scene.options.slot = slot;
    scene.sink.restore(std::nullopt);
    EXPECT_EQ(scene.drain(), filled(1, 8000));
    drop_slot(scene.options);
    return contains(scene.log.text(), "fetching");
  };
  EXPECT_FALSE(fetches("a"));
  scene.db.exec("create role reader login replication");
  scene.options.conninfo += " user=reader";
  EXPECT_FALSE(fetches("b"));
  scene.db.exec("alter role reader set temp_file_limit = '1MB'");
  EXPECT_TRUE(fetches("c"));
  EXPECT_FALSE(contains(cluster.log(), "ERROR"));
}

TEST(Bulk, ReadsAFetchEvenIfTheNextCannotStart) {
  BulkScene scene;
  Proxy proxy(scene.db.cluster().port());
  scene.options.conninfo += proxy.detour();
  fill_slowly(scene.db, 1, rows);
  scene.in_mid_fetch([&] { proxy.treat(Proxy::Arrivals::hung_up); }, 3);
  Background run = scene.start();
  ASSERT_TRUE(scene.log.shows("will connect again"));
  const std::string log = scene.log.text();
  std::smatch failed;
  ASSERT_TRUE(std::regex_search(log, failed, std::regex(R"(fetching from (\S+) .*\nnot catching up)")));
  EXPECT_GE(scene.sink.checkpoint().value().position(), Lsn::parse(failed[1].str()));
  proxy.treat(Proxy::Arrivals::relayed);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, rows));
}

TEST(Bulk, BothEndsLetGoOfADeadLink) {
  BulkScene scene;
  scene.set("wal_sender_timeout", "500ms");
  scene.options.connect_timeout = 1s;
  Proxy proxy(scene.db.cluster().port());
  scene.options.conninfo += proxy.detour();
  fill_slowly(scene.db, 1, rows);
  scene.in_mid_fetch([&] { proxy.silence(); });
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, rows));
  EXPECT_GT(run->stats().bulk_fetches, 0U);
  EXPECT_TRUE(scene.has_only_its_slot());
}

TEST(Bulk, EachRowArrivesOnceWhateverFails) {
  const std::string fetchers = "(active_pid) from pg_replication_slots where slot_name like 'spillway_bulk%'";
  using Fault = std::function<void(Scene&, Proxy&)>;
  const Fault faults[] = {
      [&](Scene& scene, Proxy&) { scene.db.connect().exec("select pg_terminate_backend" + fetchers); },
      [&](Scene& scene, Proxy&) { scene.db.connect().exec("select pg_cancel_backend" + fetchers); },
      [](Scene& scene, Proxy&) {
        scene.db.connect().exec("select pg_terminate_backend(pid) from pg_stat_replication");
      },
      [](Scene&, Proxy& proxy) { proxy.cut(); },
      [](Scene& scene, Proxy&) { scene.db.cluster().restart(Shutdown::immediate); },
  };
  Cluster cluster;
  for (const Fault& fault : faults) {
    BulkScene scene(cluster);
    Proxy proxy(cluster.port());
    scene.options.conninfo += proxy.detour();
    scene.sink.keeps_checkpoint = false;
    fill_slowly(scene.db, 1, rows);
    bool has_struck = false;
    scene.in_mid_fetch([&] {
      fault(scene, proxy);
      has_struck = true;
    });
    EXPECT_EQ(scene.drain(), filled(1, rows));
    EXPECT_TRUE(has_struck);
    static_cast<Sql&>(scene.db) = scene.db.connect();
    EXPECT_TRUE(scene.has_only_its_slot());
  }
}

TEST(Bulk, AStopOrARetryLosesNothing) {
  BulkScene scene;
  fill_slowly(scene.db, 1, rows);
  {
    std::atomic<Background*> started = nullptr;
    scene.in_mid_fetch([&] {
      if (wait_until([&] { return started != nullptr; })) (*started)->stop();
    });
    Background run = scene.start();
    started = &run;
    run.join();
  }
  EXPECT_LT(scene.sink.lines().size(), std::size_t{rows});
  EXPECT_EQ(scene.acknowledged(), scene.sink.checkpoint().value().position());
  EXPECT_EQ(scene.db.column("select slot_name from pg_replication_slots"), Lines{"s"});

  int transactions = 0;
  scene.sink.before_write = [&](Transaction&) {
    if (++transactions == 1000) throw RetryLater(1ms);
  };
  static_cast<void>(scene.drain());
  EXPECT_EQ(scene.sink.lines(), filled(1, rows));
}

TEST(Bulk, ASinkThatStallsNeverHoldsUpAShutdown) {
  Cluster cluster;
  BulkScene scene(cluster);
  scene.options.max_inflight_lag = 8 * MiB;
  fill_slowly(scene.db, 1, 3 * rows);
  Gate gate;
  scene.sink.before_write = [&](Transaction&) { gate.pass(); };
  Background run = scene.start();
  ASSERT_TRUE(wait_until([&] { return run->stats().bulk_fetches > 0 && run->stats().time_paused > 0ms; }));
  cluster.restart();
  gate.open();
  static_cast<Sql&>(scene.db) = scene.db.connect();
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 3 * rows));
}

TEST(Bulk, APublicationThatWasMissingForAWhileIsNotSkipped) {
  BulkScene scene;
  fill_slowly(scene.db, 1, rows);
  scene.db.exec("drop publication p");
  scene.insert(0);
  scene.db.exec("create publication p for all tables");
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::publication_missing));
  EXPECT_GT(scene.stats.bulk_fetches, 0U);
  EXPECT_EQ(scene.sink.lines(), filled(1, rows));
}

}  // namespace
}  // namespace spillway::test
