// What a stream refuses to start on or to go on with: each with its own code, and with nothing delivered.

#include <filesystem>

#include <spillway/checkpoint_file.hpp>

#include "integration/harness.hpp"

namespace spillway::test {
namespace {

namespace fs = std::filesystem;
using enum ErrorCode;

struct Refusal {
  const char* name;
  ErrorCode code;
  const char* message_part;
  void (*arrange)(Scene&);
};

void edit_checkpoint(Scene& scene, void (*edit)(SourceIdentity&, Lsn&)) {
  SourceIdentity source = scene.sink.checkpoint()->source();
  Lsn position = scene.sink.checkpoint()->position();
  edit(source, position);
  scene.sink.restore(Checkpoint(source, position, position));
}

void replace_slot(Scene& scene, const std::string& creation) {
  drop_slot(scene.options);
  scene.db.exec("select " + creation);
}

const Refusal refusals[] = {
    {"advanced_slot", slot_ahead, "start again from a snapshot",
     [](Scene& s) { s.db.exec("select pg_replication_slot_advance('s', pg_current_wal_lsn())"); }},
    {"recreated_slot", slot_ahead, "recreated",
     [](Scene& s) { replace_slot(s, "pg_create_logical_replication_slot('s', 'pgoutput')"); }},
    {"dropped_slot", slot_missing, "is gone",
     [](Scene& s) {
       drop_slot(s.options);
       s.options.create_slot = true;
     }},
    {"slot_never_made", slot_missing, "Set create_slot",
     [](Scene& s) {
       drop_slot(s.options);
       s.sink.restore(std::nullopt);
     }},
    {"physical_slot", slot_unsuitable, "physical",
     [](Scene& s) { replace_slot(s, "pg_create_physical_replication_slot('s', false, /* temporary */ true)"); }},
    {"other_plugin", slot_unsuitable, "test_decoding",
     [](Scene& s) { replace_slot(s, "pg_create_logical_replication_slot('s', 'test_decoding')"); }},
    {"two_phase_slot", slot_two_phase, "created without it",
     [](Scene& s) { replace_slot(s, "pg_create_logical_replication_slot('s', 'pgoutput', false, true)"); }},
    {"permanent_slot_of_that_name", slot_exists, "another name", [](Scene& s) { s.options.temporary_slot = true; }},
    {"other_database", wrong_database, "\"postgres\"", [](Scene& s) { s.options.conninfo += " dbname=postgres"; }},
    {"other_slot", wrong_slot, "a checkpoint of its own", [](Scene& s) { s.options.slot = "other"; }},
    {"later_timeline", timeline_diverged, "current primary",
     [](Scene& s) { edit_checkpoint(s, [](SourceIdentity& source, Lsn&) { ++source.timeline; }); }},
    {"beyond_wal", checkpoint_beyond_wal, "restored from a backup",
     [](Scene& s) { edit_checkpoint(s, [](SourceIdentity&, Lsn& position) { position = Lsn::parse("FF/0"); }); }},
    {"misspelt_publication", publication_missing, "which has: \"p\"",
     [](Scene& s) { s.options.publications.emplace_back("q"); }},
    {"missing_database", connection_failed, "\"nowhere\" does not exist",
     [](Scene& s) { s.options.conninfo += " dbname=nowhere"; }},
    {"missing_user", authentication_failed, "nobody", [](Scene& s) { s.options.conninfo += " user=nobody"; }},
    {"no_replication_right", permission_denied, "ALTER ROLE \"plain\" REPLICATION",
     [](Scene& s) {
       s.db.exec("drop role if exists plain; create role plain login");
       s.options.conninfo += " user=plain";
     }},
    {"no_tls", connection_failed, "does not support SSL", [](Scene& s) { s.options.conninfo += " sslmode=require"; }},
    {"bad_sslmode", invalid_option, "sslmode", [](Scene& s) { s.options.conninfo += " sslmode=maybe"; }},
    {"bad_port", invalid_option, "port", [](Scene& s) { s.options.conninfo += " port=99999"; }},
    {"nothing_listens", connection_failed, "that the server is running",
     [](Scene& s) {
       s.options.conninfo += " port=" + std::to_string(free_port());
       s.options.connect_patience = 100ms;
     }},
    {"spill_dir_is_a_file", spill_dir_unusable, "Set spill_dir",
     [](Scene& s) { write_file(s.options.spill_dir = s.spill_dir / "file", ""); }},
    {"spill_dir_is_a_link", spill_dir_unusable, "symbolic link",
     [](Scene& s) { fs::create_symlink(s.spill_dir.path(), s.options.spill_dir = s.spill_dir / "link"); }},
    {"spill_dir_is_shared", spill_dir_unusable, "others can write",
     [](Scene& s) { fs::permissions(s.spill_dir.path(), fs::perms::all); }},
};

class Refuses : public testing::TestWithParam<Refusal> {};

TEST_P(Refuses, AndLeavesTheSinkAlone) {
  Scene scene;
  scene.insert(1);
  ASSERT_EQ(scene.drain(), inserted({1}));
  scene.insert(2);
  GetParam().arrange(scene);
  const auto checkpoint = scene.sink.checkpoint();

  EXPECT_TRUE(is_error(scene.refusal(), GetParam().code, GetParam().message_part));
  EXPECT_EQ(scene.stats.state, StreamState::halted);
  EXPECT_EQ(scene.sink.lines(), inserted({1}));
  EXPECT_EQ(scene.sink.checkpoint(), checkpoint);
}

INSTANTIATE_TEST_SUITE_P(Start, Refuses, testing::ValuesIn(refusals), [](const auto& test) { return test.param.name; });

TEST(Refusal, BadOptionsAreNamed) {
  const std::pair<const char*, void (*)(Options&)> cases[] = {
      {"slot", [](Options& o) { o.slot = ""; }},
      {"slot", [](Options& o) { o.slot = "my-slot"; }},
      {"slot", [](Options& o) { o.slot = std::string(64, 's'); }},
      {"publication", [](Options& o) { o.publications.clear(); }},
      {"publication", [](Options& o) { o.publications = {""}; }},
      {"max_inflight_lag", [](Options& o) { o.max_inflight_lag = 64; }},
      {"failover_slot", [](Options& o) { o.temporary_slot = o.failover_slot = true; }},
      {"batch.transactions", [](Options& o) { o.batch.transactions = 0; }},
      {"max_stall", [](Options& o) { o.max_stall = -1s; }},
      {"hots", [](Options& o) { o.conninfo = "hots=127.0.0.1"; }},
  };
  for (const auto& [name, spoil] : cases) {
    Options options{.slot = "s", .publications = {"p"}};
    spoil(options);
    EXPECT_TRUE(is_error(error_of([&] { const Stream stream(options); }), invalid_option, name));
  }
}

TEST(Refusal, AMistypedConninfoNeverShowsItsPassword) {
  const std::string server = "127.0.0.1:" + std::to_string(Cluster::shared().port()) + "/postgres";
  // Only the constructor runs, since a misread URI could name any host.
  for (const std::string& conninfo : {
           Cluster::shared().conninfo() + " password=two " + secret,
           Cluster::shared().conninfo() + " password='" + secret,
           "postgresql://me:at@" + secret + "@" + server,
           "postgresql://me:" + secret + "/slash@" + server,
           "postgresql://me:" + secret + "/base64==@" + server,
           "postgresql://me:a=b@" + secret + "@" + server,
           "postgresql://me:" + secret + "%zz@" + server,
           "postgres:/me:" + secret + "@" + server,
           "mysql://me:" + secret + "@" + server,
           "jdbc:postgresql://" + server + "?password=" + secret,
       }) {
    SCOPED_TRACE(conninfo);
    const Options options{.conninfo = conninfo, .slot = "s", .publications = {"p"}};
    EXPECT_TRUE(is_error(error_of([&] { const Stream stream(options); }), invalid_option, "conninfo"));
  }
}

TEST(Refusal, AServerWithoutLogicalDecodingOrOfAnotherCluster) {
  Scene scene;
  scene.drain();
  Cluster other({.settings = {{"wal_level", "replica"}}, .own_identity = true});
  scene.options.conninfo = other.conninfo();
  EXPECT_TRUE(is_error(scene.refusal(), wal_level_too_low, "ALTER SYSTEM SET wal_level = logical"));

  other.configure({{"wal_level", "logical"}});
  other.restart();
  EXPECT_TRUE(is_error(scene.refusal(), wrong_cluster, "Connect to the right server"));
}

TEST(Refusal, ASlotOfAnotherDatabase) {
  Scene scene;
  Scene other(Cluster::shared(), Scene::Slot::missing);
  EXPECT_TRUE(is_error(other.refusal(), wrong_database, scene.db.name()));
}

TEST(Refusal, ASlotThatIsInvalidatedWhileItStreams) {
  Cluster cluster({.settings = {{"max_slot_wal_keep_size", "1MB"}}});
  Scene scene(cluster);
  Gate gate;
  scene.sink.before_write = [&](Transaction&) { gate.pass(); };
  Background run = scene.start();
  scene.insert(1);
  ASSERT_TRUE(gate.is_reached());
  for (int id = 2; id < 6; ++id) {
    scene.insert(id);
    scene.db.exec("select pg_switch_wal()");
  }
  ASSERT_TRUE(wait_until([&] {
    scene.db.exec("checkpoint");
    return inspect_slot(scene.options)->invalidated.has_value();
  }));
  gate.open();
  EXPECT_TRUE(is_error(run.halt(), slot_invalidated, "wal_removed"));
  EXPECT_TRUE(is_error(scene.refusal(), slot_invalidated, "start again from a snapshot"));
}

TEST(Refusal, AGapWithinARunEvenIfTheSinkKeepsNoCheckpoint) {
  Scene scene;
  scene.sink.keeps_checkpoint = false;
  Gate gate;
  scene.sink.before_write = [&](Transaction&) { gate.pass(); };
  Background run = scene.start();
  scene.insert(1);
  ASSERT_TRUE(gate.is_reached());
  scene.db.exec("select pg_terminate_backend(active_pid, 60000) from pg_replication_slots");
  scene.insert(2);
  scene.db.exec("select pg_replication_slot_advance('s', pg_current_wal_lsn())");
  ASSERT_TRUE(run.reaches(StreamState::backing_off));
  gate.open();
  EXPECT_TRUE(is_error(run.halt(), slot_ahead));
}

TEST(Refusal, ADamagedCheckpoint) {
  struct FileSink final : Recorder {
    explicit FileSink(const fs::path& path) : file(path) {}
    std::optional<Checkpoint> resume() override { return file.load(); }
    CheckpointFile file;
  };
  Scene scene;
  scene.drain();
  scene.insert(1);
  const std::string whole = scene.sink.checkpoint()->to_string();
  std::string altered = whole;
  altered[altered.find('/') + 1] ^= 1;
  for (const std::string& text : {altered, whole.substr(0, whole.size() - 1), std::string()}) {
    write_file(scene.spill_dir / "checkpoint", text);
    FileSink sink(scene.spill_dir / "checkpoint");
    EXPECT_TRUE(is_error(Background(scene.options, sink).halt(), checkpoint_damaged));
    EXPECT_EQ(sink.lines(), Lines());
  }
}

TEST(Refusal, APublicationThatIsDroppedWhileItStreams) {
  Scene scene;
  Background run = scene.start();
  scene.insert(1);
  ASSERT_TRUE(run.catches_up(scene.db));
  scene.db.exec("drop publication p");
  scene.insert(2);
  const Lsn skipped = wal_end(scene.db);
  EXPECT_TRUE(is_error(run.halt(), publication_missing));

  // A new one of that name does not bring the row back, so the stream must not pass it.
  scene.db.exec("create publication p for all tables");
  scene.insert(3);
  EXPECT_TRUE(is_error(scene.refusal(), publication_missing, "then a new slot"));
  EXPECT_EQ(scene.sink.lines(), inserted({1}));
  EXPECT_LT(scene.acknowledged(), skipped);
}

TEST_SINCE(15, Refusal, AServerErrorThatQuotesARowIsReducedToItsCode) {
  Scene scene;
  scene.db.exec(
      "create publication filtered for table t where (length(decode(v, 'hex')) > 0)"
      " with (publish = 'insert')");
  scene.options.publications = {"filtered"};
  scene.insert(1);
  const Error error = scene.refusal();
  EXPECT_TRUE(is_error(error, server_error, "server's log"));
  EXPECT_EQ(error.sqlstate(), "22023");
  EXPECT_TRUE(contains(scene.db.cluster().log(), "invalid hexadecimal digit"));
  EXPECT_FALSE(contains(error.what(), "digit"));
}

TEST_SINCE(15, Refusal, ConflictingColumnLists) {
  Scene scene;
  scene.db.exec("create publication narrow for table t (id)");
  scene.options.publications = {"p", "narrow"};
  scene.insert(1);
  EXPECT_TRUE(is_error(scene.refusal(), server_error, "different column lists"));
}

}  // namespace
}  // namespace spillway::test
