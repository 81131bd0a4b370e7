// The events that a sink sees, and the calls with which a program runs a stream.

#include <poll.h>

#include <spillway/checkpoint_file.hpp>

#include "integration/harness.hpp"
#include "model/guarded.hpp"

namespace spillway::test {
namespace {

using enum ErrorCode;

// Events

TEST(Events, SchemaChangesComeInOrderWhetherOrNotTheStreamWasRunning) {
  const std::pair<std::string, Lines> steps[] = {
      {"insert into t values (1)", {"insert t 1|null"}},
      {"alter table t add w int; insert into t values (2)", {"schema t +w", "insert t 2|null|null"}},
      {"alter table t drop v; delete from t where id = 1", {"schema t -v", "delete t 1|?"}},
      {"alter table t alter w type numeric(5); update t set w = 1", {"schema t ~w", "update t 2|1"}},
      {"alter table t alter w type numeric(6); truncate t", {"schema t ~w", "truncate t"}},
      {"create index on t (w); insert into t values (3, 3)", {"insert t 3|3"}},
      {"alter table t drop constraint t_pkey, add primary key (w); delete from t", {"schema t key", "delete t ?|3"}},
      {"alter table t replica identity full; insert into t values (4, 4)", {"schema t identity key", "insert t 4|4"}},
      {"alter table t rename to u; delete from u", {"schema u renamed", "delete u 4|4"}},
  };
  for (const bool running : {true, false}) {
    Scene scene;
    std::optional<Background> run;
    if (running) run.emplace(scene.options, scene.sink);
    for (const auto& [sql, expected] : steps) {
      scene.db.exec(sql);
      ASSERT_TRUE(!running || run->catches_up(scene.db));
      EXPECT_EQ(running ? scene.sink.news() : scene.drain(), expected) << sql;
    }
  }
}

TEST(Events, ASchemaChangeIsDeliveredAgainWithItsTransaction) {
  Scene scene;
  scene.insert(1);
  scene.drain();
  scene.db.exec("alter table t drop v; insert into t values (2)");
  scene.sink.on_change = [failures = 0](const Change& change) mutable {
    if (change.op() == Op::insert && ++failures < 3) throw RetryLater(0ms);
  };
  EXPECT_EQ(scene.drain(), (Lines{"schema t -v", "insert t 2"}));
}

TEST(Events, TruncateHasItsTablesAndOptions) {
  Scene scene;
  scene.db.exec("create table u(id serial references t); truncate u restart identity; truncate t cascade");
  EXPECT_EQ(scene.drain(), (Lines{"truncate u restart", "truncate t u cascade"}));
}

TEST(Events, MessagesFollowTheirSavepointsAndComeOnce) {
  Scene scene;
  scene.stream_eagerly();
  scene.options.messages = true;
  const auto emit = [](const char* transactional, const char* content) {
    return std::string("select pg_logical_emit_message(") + transactional + ", 'app', '" + content + "');";
  };
  scene.db.exec("begin;" + emit("true", "kept") + "savepoint a;" + emit("true", "undone") + fill(1, 900) +
                emit("false", "regardless") + "rollback to a; commit");
  EXPECT_EQ(scene.drain(), (Lines{"message app regardless at once", "message app kept"}));

  // Each run ends between two records that touch.
  const auto ends =
      scene.db.column("select pg_logical_emit_message(false, 'app', n::text) from generate_series(1, 3) n");
  static_cast<void>(wal_end(scene.db));
  for (std::size_t i = 0; i < ends.size(); ++i) {
    scene.options.until = Lsn::parse(ends[i]);
    scene.start().join();
    EXPECT_EQ(scene.sink.news(), Lines{"message app " + std::to_string(i + 1) + " at once"});
  }

  scene.options.messages = false;
  scene.db.exec(emit("true", "unwanted"));
  EXPECT_EQ(scene.drain(), Lines());
}

TEST(Events, ATransactionHasItsXidTimeAndOrigin) {
  Scene scene;
  scene.stream_eagerly();
  scene.db.exec("select pg_replication_origin_create(current_database())");
  const Timestamp before = std::chrono::time_point_cast<Timestamp::duration>(std::chrono::system_clock::now());
  const std::string xid = scene.db.value("insert into t values (0, $1) returning xmin", {secret});
  Sql applier = scene.db.connect();
  applier.exec("select pg_replication_origin_session_setup(current_database())");
  applier.exec("select pg_replication_origin_xact_setup('0/1', '1970-01-02 00:00Z');" + fill(1, 1));
  applier.exec(fill(2, 900));
  scene.db.exec("select pg_copy_logical_replication_slot('s', 'local_only')");

  std::vector<std::string> origins;
  std::vector<Transaction::Header> headers;
  scene.sink.before_write = [&](Transaction& transaction) {
    origins.emplace_back(transaction.origin());
    headers.push_back({transaction.xid(), transaction.commit_lsn(), transaction.end_lsn(), transaction.commit_time()});
  };
  scene.drain();
  ASSERT_EQ(origins, (Lines{"", scene.db.name(), scene.db.name()}));
  EXPECT_EQ(std::to_string(static_cast<std::uint32_t>(headers[0].xid)), xid);
  EXPECT_TRUE(headers[0].commit_time >= before && headers[0].commit_time <= std::chrono::system_clock::now());
  EXPECT_TRUE(headers[1].commit_time == Timestamp(24h));
  EXPECT_LT(headers[0].commit_lsn, headers[0].end_lsn);
  EXPECT_EQ(scene.sink.checkpoint()->data_position(), headers[2].end_lsn);

  scene.sink.restore(std::nullopt);
  scene.options.slot = "local_only";
  scene.options.origin = OriginFilter::local;
  if (Cluster::major_version() >= 16) {
    EXPECT_EQ(scene.drain(), inserted({0}));
  } else {
    EXPECT_TRUE(is_error(scene.refusal(), unsupported_server, "PostgreSQL 16"));
  }
}

TEST(Events, PublicationNamesStayText) {
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  scene.db.exec(R"(create table u(id int); create publication "It's ""odd"", \ too" for table u;
                   create publication plain for table t)");
  scene.options.publications = {R"(It's "odd", \ too)", " Plain "};
  scene.options.slot = " Mixed_Case\n";
  create_slot(scene.options);
  scene.insert(1);
  scene.db.exec("insert into u values (2)");
  EXPECT_EQ(scene.drain(), inserted({1}) + Lines{"insert u 2"});
}

// Sinks that fail or finish later

TEST(Sinks, AnExceptionLeavesRunUnchangedAndRunGoesOnFromTheLastFlush) {
  Scene scene;
  for (const int id : {1, 2, 3}) scene.insert(id);
  scene.options.until = Now{};
  scene.options.batch.transactions = 1;
  Stream stream(scene.options);
  Lines seen;
  const auto callback = [&](Transaction& transaction) {
    for (const Change& change : transaction) seen.push_back(line_of(change));
    if (seen.size() == 2) throw std::out_of_range("the application's own");
  };
  EXPECT_THROW(stream.run(callback), std::out_of_range);
  EXPECT_EQ(stream.stats().state, StreamState::halted);
  stream.run(callback);
  EXPECT_EQ(seen, inserted({1, 2, 2, 3}));
}

TEST(Sinks, RetryLaterFromAnyCallRedeliversFromTheLastFlush) {
  struct Flaky final : Recorder {
    void fail_now_and_then() {
      if (++calls % 7 == 0 || calls == 1) throw RetryLater(1ms, "the store is busy");
    }
    std::optional<Checkpoint> resume() override {
      fail_now_and_then();
      return checkpoint();
    }
    int calls = 0;
  } sink;
  sink.on_change = [&](const Change&) { sink.fail_now_and_then(); };
  sink.before_flush = [&](const Checkpoint&) { sink.fail_now_and_then(); };
  Scene scene;
  for (int id = 1; id <= 8; ++id) scene.db.exec(fill(id, id));
  scene.options.until = Now{};
  scene.options.batch.transactions = 2;
  Background(scene.options, sink).join();
  EXPECT_EQ(sink.lines(), filled(1, 8));
  EXPECT_GE(sink.discards, 3);
  EXPECT_TRUE(contains(scene.log.text(), "the store is busy"));
}

/// Three transactions, each deferred.
struct Deferring : Scene {
  Deferring() {
    for (const int id : {1, 2, 3}) insert(id);
    sink.before_write = [this](Transaction& transaction) {
      work.lock()->emplace_back(transaction.end_lsn(), transaction.defer());
    };
  }
  [[nodiscard]] bool is_given(std::size_t count) {
    return wait_until([&] { return work.lock()->size() >= count; });
  }
  [[nodiscard]] Lsn end(std::size_t index) { return work.lock()->at(index).first; }
  [[nodiscard]] Ack ack(std::size_t index) { return std::move(work.lock()->at(index).second); }

  model::Guarded<std::vector<std::pair<Lsn, Ack>>> work;
};

TEST(Defer, ProgressFollowsTheUnbrokenPrefix) {
  Deferring scene;
  Background run = scene.start();
  ASSERT_TRUE(scene.is_given(3));
  Ack second = scene.ack(1);
  Ack part_of_second = second.split();
  scene.ack(2).done();
  second.done();
  EXPECT_FALSE(run->wait_for(scene.end(0), 50ms));

  scene.ack(0).done();
  ASSERT_TRUE(run->wait_for(scene.end(0), patience));
  EXPECT_FALSE(run->wait_for(scene.end(1), 50ms));
  EXPECT_LT(scene.acknowledged(), scene.end(1));
  EXPECT_GT(run->stats().lag_time, 100ms);

  // A stop waits for what is outstanding.
  run->stop();
  std::this_thread::sleep_for(50ms);
  part_of_second.done();
  run.join();
  EXPECT_GE(scene.acknowledged(), scene.end(2));
}

TEST(Defer, AFailedAckActsLikeAnExceptionFromWrite) {
  Deferring scene;
  Background run = scene.start();
  ASSERT_TRUE(scene.is_given(3));
  scene.ack(0).done();
  ASSERT_TRUE(run->wait_for(scene.end(0), patience));
  scene.ack(1).fail(RetryLater(0ms));
  ASSERT_TRUE(scene.is_given(5));
  EXPECT_EQ(scene.end(3), scene.end(1));

  scene.ack(2).done();  // too late to count
  static_cast<void>(scene.ack(3));
  EXPECT_TRUE(is_error(run.halt(), sink_failed, "dropped"));
  EXPECT_LT(scene.acknowledged(), scene.end(1));
}

TEST(Defer, AStopGivesUpAfterStopTimeoutAndAcksOutliveTheStream) {
  Deferring scene;
  scene.options.stop_timeout = 50ms;
  {
    Background run = scene.start();
    ASSERT_TRUE(scene.is_given(3));
    run.stop();
  }
  scene.ack(0).done();
  EXPECT_EQ(scene.sink.discards, 1);
  EXPECT_LT(scene.acknowledged(), scene.end(0));
}

TEST(Defer, AReconnectWaitsForWhatIsOutstanding) {
  Deferring scene;
  Background run = scene.start();
  ASSERT_TRUE(scene.is_given(3));
  scene.db.exec("select pg_terminate_backend(active_pid) from pg_replication_slots");
  ASSERT_TRUE(run.reaches(StreamState::backing_off));
  for (const std::size_t index : {2U, 1U, 0U}) scene.ack(index).done();
  scene.db.exec("create table moves_the_position()");
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), inserted({1, 2, 3}));
}

TEST(Sinks, ACheckpointFileNoticesAnotherInstance) {
  Scene scene;
  scene.drain();
  CheckpointFile ours(scene.spill_dir / "at");
  CheckpointFile theirs(scene.spill_dir / "at");
  EXPECT_FALSE(ours.load());
  theirs.store(*scene.sink.checkpoint());
  EXPECT_THROW(ours.store(*scene.sink.checkpoint()), RetryLater);
  EXPECT_EQ(ours.load(), scene.sink.checkpoint());
  ours.store(*scene.sink.checkpoint());
}

// Running

TEST(Running, AnEventLoopNeedsOnlyTheDescriptor) {
  Scene scene;
  scene.options.batch.transactions = 2;
  scene.options.idle_flush_interval = 1h;
  const std::thread::id caller = std::this_thread::get_id();
  scene.sink.before_write = [&](Transaction&) { EXPECT_EQ(std::this_thread::get_id(), caller); };
  Stream stream(scene.options);
  const auto is_readable = [&](std::chrono::milliseconds timeout) {
    pollfd watched{stream.fd(), POLLIN, 0};
    return ::poll(&watched, 1, static_cast<int>(timeout.count())) == 1;
  };
  for (int id = 1; id <= 9; ++id) scene.db.exec(fill(id, id));
  for (std::size_t before = 0; before < 9; before = scene.sink.lines().size()) {
    ASSERT_TRUE(is_readable(patience) && stream.poll(scene.sink));
    EXPECT_LE(scene.sink.lines().size(), before + 2);
  }
  for (int spare_turns = 5; is_readable(100ms); --spare_turns) ASSERT_TRUE(spare_turns > 0 && stream.poll(scene.sink));
  EXPECT_THROW(stream.run([](Transaction&) {}), Error) << "another sink must not take over a run";

  stream.stop();
  ASSERT_TRUE(is_readable(patience));
  EXPECT_FALSE(stream.poll(scene.sink));
  EXPECT_EQ(scene.sink.lines(), filled(1, 9));
  EXPECT_EQ(scene.acknowledged(), scene.sink.checkpoint()->position());
}

TEST(Running, AStopComesBetweenTransactionsWithALastFlush) {
  Scene scene;
  for (const int first : {1, 3, 5}) scene.db.exec(fill(first, first + 1));
  Stream stream(scene.options);
  stream.stop();
  stream.run(scene.sink);
  EXPECT_EQ(scene.sink.news(), Lines());

  std::stop_source source;
  scene.sink.on_change = [&](const Change&) {
    EXPECT_TRUE(is_error(error_of([&] { stream.run(scene.sink); }), invalid_use));
    source.request_stop();
  };
  stream.run(scene.sink, source.get_token());
  EXPECT_EQ(scene.sink.news(), filled(1, 2));

  scene.sink.on_change = [](const Change&) {};
  scene.sink.keeps_checkpoint = false;
  EXPECT_EQ(scene.drain(), filled(3, 6));
}

TEST(Running, UntilEndsAtExactlyItsPosition) {
  Scene scene;
  scene.insert(1);
  scene.options.until = wal_end(scene.db);
  scene.insert(2);
  for (const Lines& expected : {inserted({1}), Lines()}) {
    scene.start().join();
    EXPECT_EQ(scene.sink.news(), expected);
    EXPECT_EQ(scene.acknowledged(), std::get<Lsn>(scene.options.until));
  }

  scene.options.until = Lsn(wal_end(scene.db).value() + 50'000);
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  scene.db.exec(fill(3, 900));
  run.join();
  EXPECT_EQ(scene.sink.news(), inserted({2}));
  EXPECT_EQ(scene.drain(), filled(3, 900));
}

TEST(Running, IdlePositionsAreFlushedAndThenAcknowledged) {
  Scene scene;
  scene.options.idle_flush_interval = 10ms;
  scene.sink.before_flush = [&](const Checkpoint&) {
    const auto last = scene.sink.checkpoint();
    EXPECT_TRUE(!last || scene.acknowledged() <= last->position());
  };
  Background run = scene.start();
  for (int round = 0; round < 3; ++round) {
    scene.db.exec("create table quiet(); drop table quiet");
    const Lsn position = wal_end(scene.db);
    ASSERT_TRUE(wait_until([&] { return scene.acknowledged() >= position; }));
  }
  EXPECT_EQ(run->stats().transactions, 0U);
}

TEST(Running, WaitForReadsYourWritesOverASocketOrAUri) {
  Scene scene;
  scene.options.idle_flush_interval = 1h;
  int id = 0;
  for (const std::string& conninfo :
       {scene.db.cluster().socket_conninfo(scene.db.name()), " " + scene.db.uri() + "\n"}) {
    scene.options.conninfo = conninfo;
    Background run = scene.start();
    for (int round = 0; round < 10; ++round) {
      scene.insert(++id);
      scene.db.exec("create table quiet(); drop table quiet");
      ASSERT_TRUE(run->wait_for(Lsn::parse(scene.db.value("select pg_current_wal_lsn()")), patience));
      ASSERT_EQ(scene.sink.news(), inserted({id}));
    }
    EXPECT_FALSE(run->wait_for(Lsn::parse("FF/0"), 10ms));
  }
}

TEST(Running, StatsFollowTheStream) {
  Scene scene;
  Gate gate;
  scene.sink.before_write = [&](Transaction&) { gate.pass(); };
  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  scene.db.exec(fill(1, 1000));
  const Lsn committed = wal_end(scene.db);
  ASSERT_TRUE(gate.is_reached());
  ASSERT_TRUE(wait_until([&] { return run->stats().retained_wal_bytes > 100'000; }));
  const Stats behind = run->stats();
  EXPECT_EQ(behind.state, StreamState::streaming);
  EXPECT_GE(behind.received, committed);
  EXPECT_LT(behind.durable, committed);
  EXPECT_GT(behind.lag_bytes, 100'000U);
  EXPECT_GT(behind.lag_time, 0ms);
  EXPECT_GT(behind.resident_bytes, 100'000U);

  gate.open();
  ASSERT_TRUE(run.catches_up(scene.db));
  const Stats level = run->stats();
  EXPECT_GE(level.durable, committed);
  EXPECT_EQ(level.lag_time, 0ms);
  EXPECT_GE(level.peak_resident_bytes, behind.resident_bytes);
  EXPECT_EQ(level.transactions, 1U);
  EXPECT_TRUE(contains(to_prometheus(level), "{slot=\"s\"} 1000\n"));
}

// Slots

TEST(Slots, AreCreatedInspectedAndDropped) {
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  EXPECT_FALSE(inspect_slot(scene.options));
  EXPECT_FALSE(drop_slot(scene.options));
  scene.insert(1);
  const Lsn start = create_slot(scene.options);
  EXPECT_TRUE(is_error(error_of([&] { create_slot(scene.options); }), slot_exists));
  scene.insert(2);
  const SlotInfo slot = inspect_slot(scene.options).value();
  EXPECT_EQ(slot.database, scene.db.name());
  EXPECT_EQ(slot.confirmed_flush_lsn, start);
  EXPECT_GT(slot.retained_wal_bytes, 0U);
  EXPECT_FALSE(slot.active_pid || slot.invalidated || slot.temporary);

  Background run = scene.start();
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), inserted({2}));
  EXPECT_TRUE(is_error(error_of([&] { drop_slot(scene.options); }), slot_in_use));
  run.stop();
  ASSERT_TRUE(wait_until([&] { return !inspect_slot(scene.options)->active_pid; }));
  EXPECT_TRUE(drop_slot(scene.options));
}

TEST(Slots, ATemporaryOneEndsWithItsConnectionAndHidesNoGap) {
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  scene.options.temporary_slot = true;
  scene.sink.keeps_checkpoint = false;
  for (const int id : {1, 2}) {
    Background run = scene.start();
    ASSERT_TRUE(run.catches_up(scene.db));
    scene.insert(id);
    ASSERT_TRUE(run.catches_up(scene.db));
    EXPECT_EQ(scene.sink.news(), inserted({id}));
    if (id == 1) continue;
    scene.db.exec("select pg_terminate_backend(active_pid) from pg_replication_slots where temporary");
    EXPECT_TRUE(is_error(run.halt(), slot_missing, "permanent slot"));
  }
  EXPECT_FALSE(inspect_slot(scene.options));
}

}  // namespace
}  // namespace spillway::test
