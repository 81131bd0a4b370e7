// Transactions that the server streams while they are open, and the encodings that it may send them in.

#include <spillway/json.hpp>

#include "integration/harness.hpp"

namespace spillway::test {
namespace {

Lines lines_for(const std::string& before_id, int first, int last, const std::string& after_id = {}) {
  Lines lines;
  for (int id = first; id <= last; ++id) lines.push_back(before_id + std::to_string(id) + after_id);
  return lines;
}

/// Sessions take turns, and each step is large enough to be streamed before the next.
struct Script {
  const char* name;
  int since_version;
  std::string setup;
  std::vector<std::pair<int, std::string>> steps;
  Lines expected;
};

const std::string only_t = "drop publication p; create publication p for table t ";

const std::vector<Script> scripts = {
    {"inserts_updates_and_deletes",
     14,
     "",
     {{0, fill(1, 900) + "update t set v = null where id > 300; delete from t where id <= 300"}},
     filled(1, 900) + lines_for("update t ", 301, 900, "|null") + lines_for("delete t ", 1, 300, "|?")},
    {"interleaved_in_commit_order",
     14,
     "",
     {{0, "begin;" + fill(1, 900)},
      {1, "begin;" + fill(1001, 1900)},
      {2, fill(5000, 5000)},
      {0, fill(901, 1000)},
      {2, "begin;" + fill(2001, 2900)},
      {1, "commit"},
      {2, "rollback"},
      {0, "commit"}},
     filled(5000, 5000) + filled(1001, 1900) + filled(1, 1000)},
    {"nested_savepoints_that_commit",
     14,
     "",
     {{0, "begin; savepoint a; savepoint b;" + fill(1, 700)},
      {0, "release b;" + fill(701, 1400)},
      {0, "savepoint c;" + fill(1401, 2100) + "commit"}},
     filled(1, 2100)},
    {"savepoints_rolled_back_inside_out",
     14,
     "",
     {{0, "begin;" + fill(1, 700) + "savepoint a;" + fill(701, 1400) + "savepoint b;" + fill(1401, 2100)},
      {0, "rollback to b;" + fill(2101, 2800)},
      {0, "rollback to a;" + fill(2801, 2810) + "commit"}},
     filled(1, 700) + filled(2801, 2810)},
    {"a_released_child_goes_with_its_parent",
     14,
     "",
     {{0, "begin;" + fill(1, 1) + "savepoint a; savepoint b;" + fill(2, 900) + "release b"},
      {0, "rollback to a;" + fill(2, 3) + "commit"}},
     filled(1, 3)},
    {"everything_rolled_back",
     14,
     "",
     {{0, "begin; savepoint a;" + fill(1, 900)},
      {0, "rollback to a; commit"},
      {0, "begin;" + fill(1, 900)},
      {0, "rollback"},
      {0, fill(1, 1)}},
     filled(1, 1)},
    {"a_column_added_midway",
     14,
     "",
     {{0, "begin;" + fill(1, 900)},
      {0, "alter table t add w int default 7; savepoint a;" + fill(901, 1800)},
      {0, "commit"},
      {1, "insert into t values (0)"}},
     filled(1, 900) + Lines{"schema t +w"} + lines_for("insert t ", 901, 1800, "|<100 bytes>|7") +
         Lines{"insert t 0|null|7"}},
    {"a_column_added_and_rolled_back",
     14,
     "",
     {{0, "begin;" + fill(1, 900) + "savepoint a; alter table t add w int;" + fill(901, 1800)},
      {0, "rollback to a;" + fill(901, 902) + "commit"},
      {0, "begin; alter table t add x int;" + fill(1001, 1900)},
      {0, "rollback"},
      {1, fill(903, 903)}},
     filled(1, 903)},
    {"a_table_and_a_type_made_midway",
     14,
     "",
     {{0,
       "begin; create type mood as enum ('ok'); create table u(m mood); insert into u values ('ok');" + fill(1, 900)},
      {0, "commit"},
      {1, "insert into u values ('ok')"}},
     Lines{"insert u ok"} + filled(1, 900) + Lines{"insert u ok"}},
    {"truncates_kept_and_rolled_back",
     14,
     "",
     {{0, "begin;" + fill(1, 900) + "savepoint a; truncate t;" + fill(1, 900)},
      {0, "rollback to a; truncate t;" + fill(1, 2) + "commit"}},
     filled(1, 900) + Lines{"truncate t"} + filled(1, 2)},
    {"toasted_values",
     14,
     "alter table t alter v set storage external",
     {{0, "begin; insert into t values (0, repeat('x', 200000));" + fill(1, 900)},
      {0, "update t set id = -1 where id = 0; commit"}},
     Lines{"insert t 0|<200000 bytes>"} + filled(1, 900) + Lines{"update t 0|? -> -1|unchanged"}},
    {"prepared_transactions",
     14,
     "",
     {{0, "begin;" + fill(1, 900) + "savepoint a;" + fill(901, 1800)},
      {0, "rollback to a; prepare transaction 'kept'"},
      {0, "begin;" + fill(2001, 2900) + "prepare transaction 'undone'"},
      {1, fill(5000, 5000)},
      {1, "rollback prepared 'undone'"},
      {1, "commit prepared 'kept'"}},
     filled(5000, 5000) + filled(1, 900)},
    {"partitions_as_their_root",
     14,
     "create table root(id int, v text) partition by range (id); create table leaf(v text, id int);"
     "alter table root attach partition leaf default; alter publication p set (publish_via_partition_root)",
     {{0, "begin; insert into root select generate_series(1, 1500), 'v'"}, {0, "commit"}},
     lines_for("insert root ", 1, 1500, "|v")},
    {"a_column_list",
     15,
     only_t + "(id)",
     {{0, "begin;" + fill(1, 900)}, {0, "commit"}},
     lines_for("insert t ", 1, 900)},
    {"a_column_list_that_changes_meanwhile",
     15,
     only_t + "(id)",
     {{0, "begin;" + fill(1, 900) + "alter publication p set table t;" + fill(901, 1800)},
      {0, "commit"},
      {1, fill(0, 0)}},
     lines_for("insert t ", 1, 900) + Lines{"schema t +v"} + filled(901, 1800) + filled(0, 0)},
    {"a_row_filter",
     15,
     only_t + "where (id > 800)",
     {{0, "begin;" + fill(1, 900)},
      {0, "update t set id = 901 where id = 1; update t set id = 1 where id = 900; commit"}},
     filled(801, 901) + Lines{"delete t 900|?"}},
};

std::vector<Script> scripts_for_this_server() {
  std::vector<Script> usable = scripts;
  std::erase_if(usable, [](const Script& script) { return script.since_version > Cluster::major_version(); });
  return usable;
}

class Streamed : public testing::TestWithParam<Script> {};

// Three readers must agree: one that follows each step, one that reconnects after each, and one that does not stream.
TEST_P(Streamed, ReadsTheSameEveryWay) {
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  scene.stream_eagerly();
  if (!GetParam().setup.empty()) scene.db.exec(GetParam().setup);
  scene.options.max_inflight_lag = 32 * KiB;
  Options live = scene.options;
  live.slot = "live";
  Options unstreamed = scene.options;
  unstreamed.slot = "unstreamed";
  unstreamed.streaming = false;
  for (const Options& options : {scene.options, live, unstreamed}) create_slot(options);

  Recorder live_sink;
  Background follower(live, live_sink);
  Sql sessions[] = {scene.db.connect(), scene.db.connect(), scene.db.connect()};
  for (const auto& [session, sql] : GetParam().steps) {
    sessions[session].exec(sql);
    ASSERT_TRUE(follower.catches_up(scene.db));
    scene.drain();
  }
  EXPECT_EQ(live_sink.lines(), GetParam().expected);
  EXPECT_EQ(scene.sink.lines(), GetParam().expected);
  EXPECT_EQ(follower->stats().reconnects, 0U);
  EXPECT_TRUE(wait_until([&] { return follower->stats().spilled_bytes == 0; }));
  follower.stop();
  EXPECT_TRUE(wait_until([&] {
    return scene.db.holds("select stream_count > 0 from pg_stat_replication_slots where slot_name = 'live'");
  }));

  Recorder late_sink;
  Background late(unstreamed, late_sink);
  ASSERT_TRUE(late.catches_up(scene.db));
  EXPECT_EQ(late_sink.lines(), GetParam().expected);
}

INSTANTIATE_TEST_SUITE_P(Script, Streamed, testing::ValuesIn(scripts_for_this_server()),
                         [](const auto& test) { return test.param.name; });

// In the next three the server streams a savepoint's rows, and never says that they were rolled back.

void stream_a_huge_value_in_a_savepoint(Scene& scene, Sql& writer, Background& run) {
  writer.exec("begin;" + fill(1, 1) + "savepoint a; insert into t values (2, repeat('x', 9000000))");
  ASSERT_TRUE(run.catches_up(scene.db));
  ASSERT_GE(run->stats().resident_bytes, 9'000'000U);
}

TEST(LostAbort, AfterAHugeValue) {
  Scene scene;
  scene.stream_eagerly();
  scene.db.exec("alter table t alter v set storage external");
  Sql writer = scene.db.connect();
  Background run = scene.start();
  stream_a_huge_value_in_a_savepoint(scene, writer, run);
  writer.exec("rollback to a; commit");
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 1));
  EXPECT_EQ(run->stats().reconnects, 0U);
}

TEST(LostAbort, WhenTheSavepointCannotBeChecked) {
  Scene scene;
  scene.stream_eagerly();
  scene.db.exec(
      "alter table t alter v set storage external; drop role if exists unprivileged;"
      "create role unprivileged login replication; revoke execute on function pg_xact_status from public");
  scene.options.conninfo += " user=unprivileged";
  Sql writer = scene.db.connect();
  Background run = scene.start();
  stream_a_huge_value_in_a_savepoint(scene, writer, run);
  writer.exec("rollback to a; commit");
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(1, 1));
  EXPECT_TRUE(contains(scene.log.text(), "only once they have committed"));
}

TEST(LostAbort, AfterAReconnect) {
  Scene scene;
  scene.stream_eagerly();
  Sql writer = scene.db.connect();
  writer.exec("begin;" + fill(0, 0) + "savepoint a;" + fill(1, 4200));
  const Lsn inside = wal_end(scene.db);
  ASSERT_EQ(scene.drain(), Lines());
  ASSERT_GE(scene.acknowledged(), inside);

  Background run = scene.start();
  writer.exec(fill(4201, 4201));
  ASSERT_TRUE(run.catches_up(scene.db));
  ASSERT_GE(run->stats().resident_bytes, 420'000U);
  writer.exec("rollback to a; commit");
  ASSERT_TRUE(run.catches_up(scene.db));
  EXPECT_EQ(scene.sink.lines(), filled(0, 0));
}

TEST(Streaming, IdsOfChangesDoNotDependOnHowTheyWereSent) {
  Scene scene;
  scene.stream_eagerly();
  scene.db.exec("begin;" + fill(1, 900) + "savepoint a;" + fill(901, 1800) + "rollback to a;" + fill(901, 950) +
                "commit");
  std::vector<ChangeId> ids[2];
  for (const bool streaming : {true, false}) {
    scene.options.streaming = streaming;
    scene.sink.on_change = [&](const Change& change) { ids[streaming ? 1 : 0].push_back(change.id()); };
    scene.sink.before_flush = [&](const Checkpoint& checkpoint) {
      if (checkpoint.data_position() != Lsn()) throw Error(ErrorCode::sink_failed, "not this time");
    };
    EXPECT_EQ(scene.refusal().code(), ErrorCode::sink_failed);
  }
  ASSERT_EQ(ids[0].size(), 950U);
  EXPECT_EQ(ids[0].back().ordinal, 949U);
  EXPECT_TRUE(ids[0] == ids[1]);
}

// Encodings

struct Encoding {
  const char* name;
  const char* word;       ///< In UTF-8: a table's name, a publication's and a value.
  const char* odd_bytes;  ///< In hex, in the database's encoding.
  const char* odd_text;
  const char* odd_json;
};

const Encoding encodings[] = {
    {"SQL_ASCII", "grün", "61ff7a", "a\xFFz", "a\uFFFDz"},
    {"LATIN1", "grün", "61ff7a", "aÿz", "aÿz"},
    {"WIN1252", "€uro", "61817a", "a\uFFFDz", "a\uFFFDz"},
    {"EUC_JP", "日本語", "61a9a17a", "a\uFFFDz", "a\uFFFDz"},
};

class Encoded : public testing::TestWithParam<Encoding> {};

TEST_P(Encoded, NeverWedgesTheStream) {
  const Encoding& encoding = GetParam();
  const std::string word = encoding.word;
  for (const bool temporary : {false, true}) {
    Scene scene(Cluster::shared(), Scene::Slot::missing, std::string("template template0 encoding ") + encoding.name);
    scene.stream_eagerly();
    scene.db.exec("create table " + word + "(" + word + " text); create publication " + word + " for all tables");
    scene.options.publications = {word};
    scene.options.create_slot = true;
    scene.options.temporary_slot = temporary;
    std::string json;
    JsonEncoder encoder;
    const Transaction* current = nullptr;
    scene.sink.before_write = [&](Transaction& transaction) { current = &transaction; };
    scene.sink.on_change = [&](const Change& change) {
      if (change.relation().name() == word) static_cast<void>(encoder.append_change(json, *current, change));
    };
    Background run = scene.start();
    ASSERT_TRUE(run.catches_up(scene.db));

    const std::string insert = "insert into " + word + " values ";
    scene.db.exec(insert + "('" + word + "')");
    scene.db.exec(fill(1, 900) + insert + "(convert_from('\\x" + encoding.odd_bytes + "', getdatabaseencoding())), ('" +
                  word + "')");
    ASSERT_TRUE(run.catches_up(scene.db));
    run.stop();
    const std::string prefix = "insert " + word + " ";
    EXPECT_EQ(scene.sink.lines(),
              (Lines{prefix + word} + filled(1, 900) + Lines{prefix + encoding.odd_text, prefix + word}));
    EXPECT_TRUE(json.find(encoding.odd_json) != std::string::npos || json.find("a\\ufffdz") != std::string::npos)
        << json;
  }
}

INSTANTIATE_TEST_SUITE_P(Database, Encoded, testing::ValuesIn(encodings),
                         [](const auto& test) { return test.param.name; });

TEST(Settings, OfTheDatabaseChangeNoValueAndEndNoStream) {
  Scene scene;
  for (const auto& [name, value] : Settings{{"DateStyle", "German"},
                                            {"IntervalStyle", "iso_8601"},
                                            {"TimeZone", "Asia/Tokyo"},
                                            {"extra_float_digits", "-10"},
                                            {"bytea_output", "escape"},
                                            {"client_encoding", "LATIN1"},
                                            {"standard_conforming_strings", "off"},
                                            {"quote_all_identifiers", "on"},
                                            {"default_transaction_read_only", "on"},
                                            {"default_transaction_isolation", "serializable"}}) {
    scene.set(name, value);
  }
  scene.db.exec(
      "create table u as select timestamptz '2020-01-02 03:04:05Z', interval '1 day', pi(), bytea 'a', text '€',"
      "regclass 't'");
  EXPECT_EQ(scene.drain(), Lines{"insert u 2020-01-02 03:04:05+00|1 day|3.141592653589793|\\x61|€|public.t"});
}

}  // namespace
}  // namespace spillway::test
