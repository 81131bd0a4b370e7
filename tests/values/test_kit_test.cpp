#include <thread>

#include <gtest/gtest.h>
#include <spillway/spillway.hpp>
#include <spillway/testing.hpp>

namespace {

using namespace spillway;
using namespace spillway::testing;
using Lines = std::vector<std::string>;

/// Notes each change as JSON without its table's name, and each other call as a word.
struct Recorder : Sink {
  std::optional<Checkpoint> resume() override { return keeps_checkpoint ? stored : std::nullopt; }

  void write(Transaction& txn) override {
    if (defers) acks.push_back(txn.defer());
    for (const Change& change : txn) {
      std::string line(to_string(change.op()));
      if (change.has_before()) line += " old " + to_json(change.before());
      if (change.has_after()) line += ' ' + to_json(change.after());
      if (change.op() == Op::message) line += ' ' + std::string(change.message().content);
      if (change.op() == Op::truncate && change.truncate().cascade) line += " cascade";
      if (change.op() == Op::schema) line += " added " + change.schema_change().added.at(0).name;
      if (change.backfilling()) line += " backfilling";
      if (!txn.origin().empty()) line += " from " + std::string(txn.origin());
      lines.push_back(line);
    }
  }

  void flush(const Checkpoint& checkpoint) override { stored = Checkpoint::parse(checkpoint.to_string()); }
  void discard() noexcept override { lines.emplace_back("discard"); }
  void snapshot_complete() override { lines.emplace_back("complete"); }

  Lines take() { return std::exchange(lines, {}); }

  bool keeps_checkpoint = true;
  bool defers = false;
  std::optional<Checkpoint> stored;
  std::vector<Ack> acks;
  Lines lines;
};

template <typename Action>
std::optional<ErrorCode> error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

class TestKit : public ::testing::Test {
 protected:
  Lsn commit_row(int id) { return server.commit(Script().insert(t, {id, nullptr})); }
  static std::string inserted(int id) { return R"(insert {"id":)" + std::to_string(id) + R"(,"v":null})"; }

  TableLayout layout{.name = "t", .columns = {{"id", TypeId::int4}, {"v", TypeId::text}}, .key = {"id"}};
  const Table t{layout};
  ScriptedServer server;
  Recorder sink;
};

TEST_F(TestKit, SendsWhatTheReplicaIdentityGivesInMemoryOrSpilled) {
  layout.identity = ReplicaIdentity::full;
  const Table full(layout);
  Script script;
  script.insert(t, {1, "a"}).update(t, {1, unchanged}).update(t, {1, "a"}, {1, "b"}).update(t, {1}, {2, "b"});
  script.remove(t, {2, "b"}).update(full, {1, "a"}, {2, unchanged}).remove(full, {2, "a"});
  script.truncate({t, full}, {.cascade = true}).message("prefix", "hello");
  const Lines expected{R"(insert {"id":1,"v":"a"})",
                       R"(update {"id":1})",
                       R"(update {"id":1,"v":"b"})",
                       R"(update old {"id":1} {"id":2,"v":"b"})",
                       R"(delete old {"id":2})",
                       R"(update old {"id":1,"v":"a"} {"id":2,"v":"a"})",
                       R"(delete old {"id":2,"v":"a"})",
                       "truncate cascade",
                       "message hello"};
  for (const Script& variant : {Script(script), script.spill()}) {
    const Lsn end = server.commit(variant);
    server.run(sink);
    EXPECT_EQ(sink.take(), expected);
    EXPECT_EQ(server.acknowledged(), end);
  }
}

TEST_F(TestKit, DescribesUserTypes) {
  const auto point = ColumnType::composite("point", {{"x", TypeId::float8}, {"tag", ColumnType::enumeration("tag")}});
  const Table typed({.name = "typed",
                     .columns = {{"points", ColumnType::array_of(point)},
                                 {"ints", ColumnType::array_of(TypeId::int4)},
                                 {"f", TypeId::float4},
                                 {"b", TypeId::boolean}}});
  server.commit(Script().insert(typed, {R"x({"(1.5,red)"})x", "{1,NULL}", 0.1F, true}).origin("east"));
  server.run(sink);
  EXPECT_EQ(sink.take(),
            Lines{R"(insert {"points":[{"x":1.5,"tag":"red"}],"ints":[1,null],"f":0.1,"b":true} from east)"});
}

TEST_F(TestKit, SnapshotsMessagesAndSchemaChangesAcrossRuns) {
  server.snapshot(t, {{1, "a\t\\\n"}, {2, nullptr}});
  server.emit_message("prefix", "loose");
  server.crash_after_flush(sink);
  EXPECT_EQ(sink.take(), (Lines{"reset backfilling", R"(read {"id":1,"v":"a\t\\\n"} backfilling)",
                                R"(read {"id":2,"v":null} backfilling)", "message loose", "complete"}));

  layout.columns.emplace_back("w", TypeId::int2);
  server.commit(Script().insert(t.altered(layout), {3, std::nullopt, 4}));
  server.run(sink);
  EXPECT_EQ(sink.take(), (Lines{"schema added w", R"(insert {"id":3,"v":null,"w":4})"}));
}

TEST_F(TestKit, ReportsTheEndOfEverySnapshotOfAConnection) {
  for (int round = 0; round < 2; ++round) {
    server.snapshot(t, {});
    server.poll(sink);
    EXPECT_EQ(sink.take(), (Lines{"reset backfilling", "complete"}));
  }
}

TEST_F(TestKit, ARetryBeforeACrashRepeatsAllThatTheSinkHasNotFlushed) {
  server = ScriptedServer({.batch = {.transactions = 1}});
  const Lsn first = commit_row(1);
  const Lsn second = commit_row(2);
  std::vector<Lsn> written;
  CallbackSink hesitant([&](Transaction& txn) {
    written.push_back(txn.end_lsn());
    if (written.size() == 2) throw RetryLater();
  });
  server.crash_before_flush(hesitant);
  EXPECT_EQ(written, (std::vector{first, second, first, second}));
}

TEST_F(TestKit, CrashesRepeatWhatWasNotDurable) {
  for (const bool keeps_checkpoint : {true, false}) {
    server = ScriptedServer({.batch = {.transactions = 1}});
    sink.keeps_checkpoint = keeps_checkpoint;
    const Lsn start = server.acknowledged();
    commit_row(1);
    server.crash_before_flush(sink);
    EXPECT_EQ(sink.take(), (Lines{inserted(1), "discard"}));
    EXPECT_EQ(sink.stored->position(), start);

    server.crash_after_flush(sink);
    EXPECT_EQ(sink.take(), Lines{inserted(1)});
    EXPECT_EQ(server.acknowledged(), start);

    server.run(sink);
    EXPECT_EQ(sink.take(), keeps_checkpoint ? Lines{} : Lines{inserted(1)});
  }
}

TEST_F(TestKit, RefusesACheckpointThatTheSinkFailedToKeep) {
  server.run(sink);
  const auto stale = sink.stored;
  commit_row(1);
  server.run(sink);
  sink.stored = stale;
  EXPECT_EQ(error_of([&] { server.run(sink); }), ErrorCode::slot_ahead);
}

TEST_F(TestKit, ProgressFollowsTheUnbrokenPrefixOfAcks) {
  sink.defers = true;
  const Lsn start = server.acknowledged();
  commit_row(1);
  const Lsn second = commit_row(2);
  const Lsn third = commit_row(3);
  server.poll(sink);
  sink.acks.at(1).done();
  server.poll(sink);
  EXPECT_EQ(server.acknowledged(), start);
  sink.acks.at(0).done();
  server.poll(sink);
  EXPECT_EQ(server.acknowledged(), second);

  sink.take();
  sink.acks.at(2).fail(RetryLater());
  server.poll(sink);
  EXPECT_EQ(sink.take(), (Lines{"discard", inserted(3)}));
  EXPECT_EQ(server.retries(), 1U);

  const std::jthread confirmer([ack = std::move(sink.acks.at(3))]() mutable { ack.done(); });
  server.run(sink);
  EXPECT_EQ(server.acknowledged(), third);
}

TEST_F(TestKit, GivesUpOnASinkThatNeverFinishes) {
  server = ScriptedServer({.max_retries = 2, .ack_timeout = std::chrono::milliseconds(1)});
  commit_row(1);
  int calls = 0;
  EXPECT_THROW(server.run([&](Transaction&) {
    ++calls;
    throw RetryLater();
  }),
               RetryLater);
  EXPECT_EQ(calls, 3);
  sink.defers = true;
  EXPECT_EQ(error_of([&] { server.run(sink); }), ErrorCode::sink_failed);
}

TEST_F(TestKit, DamageShowsOnlyInASpilledTransaction) {
  server.damage_next_spill();
  commit_row(1);
  server.commit(Script().insert(t, {2, nullptr}).spill());
  EXPECT_EQ(error_of([&] { server.run(sink); }), ErrorCode::spill_io_failed);
  server.run(sink);
  EXPECT_EQ(sink.take(), (Lines{inserted(1), "discard", inserted(1), inserted(2)}));
}

TEST_F(TestKit, RefusesWhatAServerWouldNotSend) {
  const Table keyless({.name = "keyless", .columns = {{"v", TypeId::text}}});
  EXPECT_EQ(error_of([&] { Script().insert(t, {1}); }), ErrorCode::invalid_argument);
  EXPECT_EQ(error_of([&] { Script().insert(t, {1, unchanged}); }), ErrorCode::invalid_argument);
  EXPECT_EQ(error_of([&] { Script().remove(keyless, {"a"}); }), ErrorCode::invalid_argument);
  EXPECT_EQ(error_of([&] { return Table({.name = "u", .key = {"missing"}}); }), ErrorCode::invalid_argument);
}

}  // namespace
