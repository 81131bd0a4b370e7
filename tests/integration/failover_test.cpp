// Standbys, promotions and the forks in history that they leave.

#include "integration/harness.hpp"
#include "integration/proxy.hpp"

namespace spillway::test {
namespace {

/// A primary with a scene, and its standby.
struct Pair {
  explicit Pair(Scene::Slot slot) : scene(primary, slot) {}

  [[nodiscard]] std::string standby_conninfo() const { return standby.conninfo(scene.db.name()); }
  [[nodiscard]] std::string both_hosts() const {
    return scene.db.conninfo() + " host=127.0.0.1,127.0.0.1 port=" + std::to_string(standby.port()) + "," +
           std::to_string(primary.port());
  }

  /// From here on the standby gets nothing more.
  void part() {
    standby.catch_up_with(primary);
    standby.configure({{"primary_conninfo", ""}});
    standby.reload();
    Sql sql = standby.connect();
    ASSERT_TRUE(wait_until([&] { return sql.rows("select from pg_stat_wal_receiver").empty(); }));
  }

  /// A slot on a standby needs a record of the primary's running transactions.
  void create_slot_on_standby() {
    standby.catch_up_with(primary);
    const std::jthread prompter([this](const std::stop_token& stop) {
      for (Sql sql = primary.connect(); !stop.stop_requested(); std::this_thread::sleep_for(20ms)) {
        sql.exec("select pg_log_standby_snapshot()");
        static_cast<void>(wal_end(sql));
      }
    });
    Sql(standby_conninfo()).exec("select pg_create_logical_replication_slot('s', 'pgoutput')");
  }

  Cluster primary;
  Scene scene;
  Cluster standby{{.primary = primary, .slot = "standby"}};
};

TEST(Failover, OfSeveralHostsThePrimaryIsChosen) {
  Pair pair(Scene::Slot::created);
  Scene& scene = pair.scene;
  scene.options.conninfo = pair.both_hosts();
  scene.insert(1);
  EXPECT_EQ(scene.drain(), inserted({1}));

  scene.options.connect_patience = 0ms;
  scene.options.conninfo = pair.standby_conninfo();
  pair.standby.catch_up_with(pair.primary);
  const bool can_decode = Cluster::major_version() >= 16;
  EXPECT_TRUE(can_decode ? is_error(scene.refusal(), ErrorCode::slot_missing)
                         : is_error(scene.refusal(), ErrorCode::unsupported_server, "PostgreSQL 16"));

  // The sink gets a row that the standby never does, and the standby is promoted.
  const auto before_the_fork = scene.sink.checkpoint();
  pair.part();
  scene.insert(2);
  scene.options.conninfo = scene.db.conninfo();
  ASSERT_EQ(scene.drain(), inserted({2}));
  pair.standby.promote();
  scene.options.conninfo = pair.standby_conninfo();
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::timeline_diverged, "never got them"));

  // An ordinary slot stays behind on the old primary, and a new one would hide a gap.
  scene.sink.restore(before_the_fork);
  scene.options.create_slot = true;
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::slot_missing, "is gone"));
}

TEST(Failover, AFailoverSlotNeedsVersion17) {
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  scene.options.create_slot = scene.options.failover_slot = true;
  if (Cluster::major_version() < 17) {
    EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::unsupported_server, "PostgreSQL 17"));
    EXPECT_FALSE(inspect_slot(scene.options));
  } else {
    scene.drain();
    EXPECT_TRUE(inspect_slot(scene.options).value().failover);
  }
}

TEST_SINCE(17, Failover, AFailoverSlotCarriesTheStreamToTheNewPrimary) {
  Pair pair(Scene::Slot::missing);
  Scene& scene = pair.scene;
  scene.options.conninfo = pair.both_hosts();
  scene.options.create_slot = scene.options.failover_slot = true;
  scene.options.connect_patience = 0ms;
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  pair.standby.configure({{"sync_replication_slots", "on"}});
  pair.standby.reload();
  // The copy lasts only once the slot itself has moved past where the standby first saw it.
  Sql standby = pair.standby.connect();
  ASSERT_TRUE(wait_until([&] {
    scene.db.exec("select pg_log_standby_snapshot()");
    EXPECT_TRUE(run.catches_up(scene.db));
    return standby.holds("select synced and not temporary from pg_replication_slots");
  }));

  // The copy of the slot lags behind this row, and the checkpoint's position goes past the fork with no data.
  scene.insert(1);
  pair.part();
  scene.db.exec("create table unpublished_so_far()");
  ASSERT_TRUE(run.catches_up(scene.db));
  pair.primary.stop(Shutdown::immediate);
  pair.standby.promote();
  Sql(pair.standby_conninfo()).exec(fill(2, 2));

  ASSERT_TRUE(wait_until([&] { return scene.sink.lines().size() >= 2 || !run.is_running(); }));
  EXPECT_EQ(scene.sink.lines(), inserted({1}) + filled(2, 2));
  EXPECT_EQ(scene.sink.checkpoint()->source().timeline, 2U);
}

TEST_SINCE(16, Failover, AStandbyIsDecodedAlsoAcrossItsPromotion) {
  Pair pair(Scene::Slot::missing);
  Scene& scene = pair.scene;
  scene.stream_eagerly();
  pair.create_slot_on_standby();
  scene.options.conninfo = pair.standby_conninfo();
  Sql standby(pair.standby_conninfo());
  {
    Background run = scene.start();
    scene.db.exec("begin; savepoint a;" + fill(1, 2000) + "savepoint b;" + fill(2001, 4000) + "rollback to b; commit");
    pair.standby.catch_up_with(pair.primary);
    ASSERT_TRUE(run.catches_up(standby));
    EXPECT_EQ(scene.sink.news(), filled(1, 2000));

    pair.standby.promote();
    standby.exec(fill(2001, 2001));
    ASSERT_TRUE(run.catches_up(standby));
    EXPECT_EQ(scene.sink.news(), filled(2001, 2001));
  }
  standby.exec(fill(2002, 2002));
  EXPECT_EQ(scene.drain(), filled(2002, 2002));

  scene.options.conninfo = scene.db.conninfo();
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::timeline_diverged, "not in the history"));
}

TEST_SINCE(16, Failover, AStandbyThatLagsBehindTheCheckpointIsWaitedFor) {
  Pair pair(Scene::Slot::created);
  Scene& scene = pair.scene;
  pair.create_slot_on_standby();
  Sql standby(pair.standby_conninfo());
  standby.exec("select pg_wal_replay_pause()");
  ASSERT_TRUE(wait_until([&] { return standby.value("select pg_get_wal_replay_pause_state()") == "paused"; }));
  scene.insert(1);
  ASSERT_EQ(scene.drain(), inserted({1}));

  scene.options.conninfo = pair.standby_conninfo();
  scene.options.connect_patience = 0ms;
  Background run = scene.start();
  ASSERT_TRUE(scene.log.shows("A standby will catch up"));
  scene.insert(2);
  standby.exec("select pg_wal_replay_resume()");
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.news(), inserted({2}));
}

TEST_SINCE(16, Failover, ASlotThatRecoveryInvalidatesIsRefused) {
  Pair pair(Scene::Slot::missing);
  Scene& scene = pair.scene;
  pair.create_slot_on_standby();
  scene.options.conninfo = pair.standby_conninfo();
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  pair.primary.configure({{"wal_level", "replica"}});
  pair.primary.restart();
  EXPECT_TRUE(is_error(run.halt(), ErrorCode::slot_invalidated));
}

TEST(Failover, ASecondConnectionThatReachesAnotherServerIsNotBelieved) {
  Cluster other;
  Scene scene;
  other.connect().exec("create database " + scene.db.name());
  Proxy balancer(scene.db.cluster().port());
  scene.options.conninfo += balancer.detour();
  scene.options.connect_patience = 0ms;
  scene.options.password = [&] {
    if (balancer.accepted() > 0) balancer.relay_to(other.port());
    return secret;
  };
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::connection_failed, "load balancer"));
}

}  // namespace
}  // namespace spillway::test
