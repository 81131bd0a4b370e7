// Faults that pass: of the server, of the network and of the other instance. Each row arrives exactly once.

#include <csignal>
#include <filesystem>

#include "integration/harness.hpp"
#include "integration/proxy.hpp"

namespace spillway::test {
namespace {

using Arrivals = Proxy::Arrivals;
using enum StreamState;

void kill_walsender(Scene& scene) {
  scene.db.exec("select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = 's'");
}

/// A session does not outlive its server.
void reconnect(Database& db) { static_cast<Sql&>(db) = db.connect(); }

TEST(Outage, RestartsAndCrashes) {
  Cluster cluster;
  Scene scene(cluster);
  scene.stream_eagerly();
  scene.options.connect_patience = 0ms;
  scene.sink.keeps_checkpoint = false;  // so that only the stream's own memory prevents repeats
  Background run = scene.start();
  int id = 0;
  for (const Shutdown mode : {Shutdown::fast, Shutdown::immediate, Shutdown::immediate}) {
    Sql doomed = scene.db.connect();
    doomed.exec("begin;" + fill(1000, 3000));
    scene.insert(++id);
    ASSERT_TRUE(run.catches_up(scene.db));
    scene.insert(++id);
    cluster.restart(mode);
    reconnect(scene.db);
  }
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), inserted({1, 2, 3, 4, 5, 6}));
  EXPECT_GE(run->stats().reconnects, 3U);

  // A walsender that dies takes the whole server through recovery.
  ASSERT_EQ(kill(inspect_slot(scene.options).value().active_pid.value(), SIGKILL), 0);
  ASSERT_TRUE(wait_until([&] { return run->stats().reconnects >= 4; }));
  reconnect(scene.db);
  scene.insert(7);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), inserted({1, 2, 3, 4, 5, 6, 7}));
}

TEST(Outage, ASocketIsWaitedForWhateverItsDirectoryIsCalled) {
  Scene scene;
  const auto directory = scene.spill_dir / "invalid certificate service";
  scene.options.conninfo += " host='" + directory.string() + "'";
  Background run = scene.start();
  ASSERT_TRUE(run.reaches(backing_off));
  std::filesystem::create_directory_symlink(scene.db.cluster().socket_dir(), directory);
  scene.insert(1);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), inserted({1}));
}

TEST(Outage, WalsendersKilledAndLinksCutUnderLoad) {
  Scene scene;
  scene.stream_eagerly();
  Proxy proxy(scene.db.cluster().port());
  scene.options.conninfo += proxy.detour();
  scene.options.max_inflight_lag = 64 * KiB;
  Background run = scene.start();
  constexpr int rows = 1500;
  constexpr int rounds = 8;
  for (int round = 0; round < rounds; ++round) {
    ASSERT_TRUE(run.catches_up(scene.db));
    scene.db.exec("begin; savepoint a;" + fill(round * rows + 1, (round + 1) * rows) + "commit");
    std::this_thread::sleep_for(round * 500us);
    const std::uint64_t reconnects = run->stats().reconnects;
    round % 2 == 0 ? kill_walsender(scene) : proxy.cut();
    ASSERT_TRUE(wait_until([&] { return run->stats().reconnects > reconnects; }));
  }
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, rounds * rows));
}

TEST(Outage, ASilentLinkAndThenConnectsThatHang) {
  Scene scene;
  scene.set("wal_sender_timeout", "500ms");
  Proxy proxy(scene.db.cluster().port());
  scene.options.conninfo += proxy.detour();
  scene.options.connect_timeout = 300ms;
  Background run = scene.start();
  scene.insert(1);
  ASSERT_TRUE(run.catches_up(scene.db));

  proxy.treat(Arrivals::ignored);
  proxy.silence();
  scene.insert(2);
  ASSERT_TRUE(scene.log.shows("silent"));
  ASSERT_TRUE(scene.log.shows("timed out"));
  proxy.treat(Arrivals::relayed);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), inserted({1, 2}));
}

TEST(Outage, AServerThatIsFullIsWaitedFor) {
  Scene scene;
  scene.db.exec("drop role if exists limited; create role limited login replication connection limit 0");
  scene.options.conninfo += " user=limited";
  scene.options.connect_patience = 0ms;
  Background run = scene.start();
  ASSERT_TRUE(scene.log.shows("too many connections"));
  scene.db.exec("alter role limited connection limit -1");
  scene.insert(1);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), inserted({1}));
}

TEST(Outage, HostsThatHangHangUpOrRefuseAreSkipped) {
  Scene scene;
  const std::uint16_t port = scene.db.cluster().port();
  Proxy hanging(port, Arrivals::ignored);
  Proxy rude(port, Arrivals::hung_up);
  scene.options.conninfo += " host=127.0.0.1,127.0.0.1,127.0.0.1,127.0.0.1 port=" + std::to_string(free_port());
  for (const int next : {hanging.port(), rude.port(), port}) scene.options.conninfo += ',' + std::to_string(next);
  scene.options.connect_timeout = 300ms;
  scene.insert(1);
  EXPECT_EQ(scene.drain(), inserted({1}));
  EXPECT_GT(hanging.accepted(), 0);
  EXPECT_GT(rude.accepted(), 0);
}

// Two instances

TEST(TwoInstances, OneWaitsAndTakesOverWithoutRepeating) {
  // Both write to one store, and only the one that holds the slot may have anything unflushed.
  struct Instance final : Sink {
    explicit Instance(Recorder& shared) : store(shared) {}
    std::optional<Checkpoint> resume() override { return store.resume(); }
    void write(Transaction& transaction) override { store.write(transaction); }
    void flush(const Checkpoint& checkpoint) override { store.flush(checkpoint); }
    Recorder& store;
  };
  for (const bool keeps_checkpoint : {true, false}) {
    Scene scene;
    scene.sink.keeps_checkpoint = keeps_checkpoint;
    scene.options.connect_patience = 0ms;
    Instance sinks[] = {Instance(scene.sink), Instance(scene.sink)};
    Background first(scene.options, sinks[0]);
    scene.insert(1);
    ASSERT_TRUE(first.catches_up(scene.db));
    Background second(scene.options, sinks[1]);
    ASSERT_TRUE(second.reaches(waiting_for_slot));
    scene.insert(2);
    ASSERT_TRUE(first.catches_up(scene.db));
    EXPECT_EQ(second->stats().transactions, 0U);

    first.stop();
    scene.insert(3);
    ASSERT_TRUE(second.catches_up(scene.db));
    EXPECT_EQ(scene.sink.lines(), inserted({1, 2, 3}));
  }
}

TEST(TwoInstances, TheCheckpointIsReadAgainOnceTheSlotIsHeld) {
  Scene scene;
  scene.drain();
  const auto stale = scene.sink.checkpoint();
  scene.insert(1);
  // The other instance flushed the row and died before it could acknowledge it.
  scene.db.exec("select pg_copy_logical_replication_slot('s', 'before')");
  ASSERT_EQ(scene.drain(), inserted({1}));
  drop_slot(scene.options);
  scene.db.exec("select pg_copy_logical_replication_slot('before', 's')");
  scene.insert(2);

  struct Overtaken final : Recorder {
    std::optional<Checkpoint> resume() override { return first ? std::exchange(first, std::nullopt) : checkpoint(); }
    std::optional<Checkpoint> first;
  } sink;
  sink.first = stale;
  sink.restore(scene.sink.checkpoint());
  Background run(scene.options, sink);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(sink.lines(), inserted({2}));
}

// A stalled sink

/// A stream whose sink is stuck in its first transaction.
struct Stall {
  Stall(Scene& scene, int backlog)
      : run((
            scene.sink.before_write = [this](Transaction&) { gate.pass(); }, scene.start())) {
    scene.db.exec(fill(1, 1));
    EXPECT_TRUE(gate.is_reached());
    for (int first = 2; first <= backlog; first += 100) scene.db.exec(fill(first, std::min(first + 99, backlog)));
  }
  ~Stall() { gate.open(); }

  Gate gate;
  Background run;
};

TEST(StalledSink, KeepsItsConnectionPastTheServersTimeout) {
  Scene scene;
  scene.set("wal_sender_timeout", "1s");
  scene.options.max_inflight_lag = 64 * KiB;
  Stall stall(scene, 3000);
  ASSERT_TRUE(stall.run.reaches(paused));
  std::this_thread::sleep_for(1500ms);
  stall.gate.open();
  ASSERT_TRUE(stall.run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 3000));
  const Stats stats = stall.run->stats();
  EXPECT_EQ(stats.reconnects, 0U);
  EXPECT_GE(stats.time_paused, 1500ms);
  EXPECT_LE(stats.peak_resident_bytes, 64 * KiB);
}

TEST(StalledSink, LetsGoOfTheServerAfterMaxStall) {
  Scene scene;
  scene.options.max_inflight_lag = 64 * KiB;
  scene.options.max_stall = 200ms;
  Stall stall(scene, 3000);
  ASSERT_TRUE(scene.log.shows("max_stall"));
  ASSERT_TRUE(wait_until([&] { return !inspect_slot(scene.options)->active_pid; }));
  stall.gate.open();
  ASSERT_TRUE(stall.run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 3000));
}

TEST(StalledSink, NeverHoldsUpAShutdown) {
  Cluster cluster;
  for (const auto& [mode, backlog] : {std::pair(Shutdown::fast, 10), {Shutdown::fast, 5000}, {Shutdown::smart, 5000}}) {
    Scene scene(cluster);
    scene.options.max_inflight_lag = 64 * KiB;
    scene.options.max_stall = 1h;
    Stall stall(scene, backlog);
    static_cast<void>(Sql(std::move(scene.db)));  // a smart shutdown would wait for it
    cluster.restart(mode);
    reconnect(scene.db);
    EXPECT_EQ(scene.sink.lines(), Lines());
    stall.gate.open();
    ASSERT_TRUE(stall.run.catches_up(scene.db));
    EXPECT_EQ(scene.sink.lines(), filled(1, backlog));
  }
}

// Stopping. Every wait that is interrupted here would otherwise outlast the test's patience.

TEST(Stop, InterruptsConnectingAndWaitingForTheSlot) {
  Scene scene;
  Background holder = scene.start();
  ASSERT_TRUE(holder.catches_up(scene.db));
  Recorder sink;
  Background waiting(scene.options, sink);
  ASSERT_TRUE(waiting.reaches(waiting_for_slot));
  waiting.stop();

  Proxy proxy(scene.db.cluster().port(), Arrivals::ignored);
  scene.options.conninfo += proxy.detour();
  scene.options.connect_timeout = 1h;
  Background hanging(scene.options, sink);
  ASSERT_TRUE(wait_until([&] { return proxy.accepted() > 0; }));
  EXPECT_EQ(hanging->stats().state, connecting);
  hanging.stop();
  EXPECT_EQ(hanging->stats().state, stopped);
}

TEST(Stop, InterruptsBackingOff) {
  Scene scene;
  scene.sink.before_write = [](Transaction&) { throw RetryLater(1h); };
  scene.insert(1);
  Background run = scene.start();
  ASSERT_TRUE(run.reaches(backing_off));
  run.stop();
  EXPECT_EQ(scene.sink.lines(), Lines());
}

TEST(Stop, InterruptsCreatingASlotAndLeavesNone) {
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  scene.options.create_slot = true;
  Sql writer = scene.db.connect();
  writer.exec("begin;" + fill(1, 1));
  Background run = scene.start();
  ASSERT_TRUE(scene.log.shows("server process " + writer.value("select pg_backend_pid()")));
  run.stop();
  EXPECT_TRUE(wait_until([&] { return !inspect_slot(scene.options); }));
}

TEST(Stop, AcknowledgesEvenWhileTheServerIsSendingALargeTransaction) {
  Scene scene;
  scene.options.streaming = false;
  scene.options.max_inflight_lag = 64 * KiB;
  Stall stall(scene, 1);
  scene.db.exec(fill(2, 100'000));
  ASSERT_TRUE(wait_until([&] { return stall.run->stats().peak_spilled_bytes > 0; }));
  stall.run->stop();
  stall.gate.open();
  stall.run.join();
  EXPECT_EQ(scene.sink.lines(), filled(1, 1));
  EXPECT_EQ(scene.acknowledged(), scene.sink.checkpoint()->position());
}

TEST(Stop, IsNotHeldUpByADeadNetwork) {
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  Proxy proxy(scene.db.cluster().port());
  Options options = scene.options;
  options.conninfo += proxy.detour();
  options.create_slot = true;
  Sql writer = scene.db.connect();
  writer.exec("begin;" + fill(1, 1));
  Background creating(options, scene.sink);
  ASSERT_TRUE(wait_until([&] { return inspect_slot(scene.options).has_value(); }));
  proxy.treat(Arrivals::ignored);
  proxy.silence();
  creating.stop();
}

// Credentials

TEST(Credentials, TlsWithScramAndAPasswordThatRotates) {
  Cluster cluster;
  const TempDir keys;
  run_checked({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
               "-subj", "/CN=127.0.0.1", "-keyout", keys / "server.key", "-out", keys / "server.crt"});
  for (const char* name : {"server.key", "server.crt"}) cluster.install_file(name, read_file(keys / name));
  cluster.install_file("pg_hba.conf",
                       "host all postgres 127.0.0.1/32 trust\n"
                       "hostssl all reader 127.0.0.1/32 scram-sha-256\n");
  cluster.configure({{"ssl", "on"}});
  cluster.restart();

  Scene scene(cluster);
  scene.stream_eagerly();
  const auto password = [](int generation) { return secret + " p@ss/\\" + std::to_string(generation); };
  scene.db.exec("create role reader login replication password '" + password(1) + "'");
  scene.options.conninfo += " user=reader sslmode=verify-full channel_binding=require password=" + secret;
  scene.options.conninfo += " sslrootcert=" + (keys / "missing.crt").string();
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::connection_failed, "certificate"));
  scene.options.conninfo += " sslrootcert=" + (keys / "server.crt").string();
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::authentication_failed, "reader"));
  scene.options.password = []() -> std::string { throw std::runtime_error(secret); };
  EXPECT_TRUE(is_error(scene.refusal(), ErrorCode::authentication_failed, "callback"));

  std::atomic<int> generation = 1;
  scene.options.password = [&] { return password(generation); };
  scene.options.connect_patience = 2s;
  scene.db.exec("begin; savepoint a;" + fill(1, 20'000) + "commit");
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));

  // The vault lags behind the server for a moment.
  scene.db.exec("alter role reader password '" + password(2) + "'");
  kill_walsender(scene);
  ASSERT_TRUE(scene.log.shows("password authentication failed"));
  generation = 2;
  scene.insert(0);
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 20'000) + inserted({0}));

  scene.db.exec("alter role reader nologin");
  kill_walsender(scene);
  EXPECT_TRUE(is_error(run.halt(), ErrorCode::authentication_failed, "not permitted to log in"));
}

}  // namespace
}  // namespace spillway::test
