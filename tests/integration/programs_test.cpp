// The example programs, run as their users run them.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "integration/harness.hpp"
#include "integration/scale.hpp"
#include "model/descriptor.hpp"

namespace spillway::test {
namespace {

using model::Descriptor;

ProcessOptions with_pg_variables(const Database& db) {
  return {.env = {{"PGHOST", db.cluster().socket_dir()},
                  {"PGPORT", std::to_string(db.cluster().port())},
                  {"PGUSER", "postgres"},
                  {"PGDATABASE", db.name()}}};
}

Command tail(const Scene& scene, const Command& flags) {
  return Command{program("spillway-tail"), "--dsn", scene.db.conninfo(), "--slot", "s", "--publication", "p"} + flags;
}

Command mirror(const Scene& scene, const Command& flags) {
  Command command = tail(scene, Command{"--until", "now"} + flags);
  command.front() = program("spillway-mirror");
  return command;
}

/// Expects a failure whose message has `cause` and no secret.
void expect_refusal(const Command& command, const std::string& cause) {
  const Outcome outcome = run(command);
  EXPECT_NE(outcome.status, 0) << cause;
  EXPECT_TRUE(contains(outcome.errors, cause));
  EXPECT_FALSE(contains(outcome.errors, secret));
  EXPECT_EQ(outcome.output, "");
}

/// What spillway-tail prints for `Scene::insert`.
std::string event(int id) {
  return R"({"op":"insert","schema":"public","table":"t","new":{"id":)" + std::to_string(id) +
         R"(,"v":"hush"}})"
         "\n";
}

bool prints(Process& process, const std::string& text) {
  return wait_until([&] { return contains(process.output(), text) || !process.running(); }) && process.running();
}

bool has_slot(Database& db) {
  return wait_until([&] { return db.holds("select confirmed_flush_lsn is not null from pg_replication_slots"); });
}

TEST(FirstProgram, PrintsNewOrders) {
  Database db;
  db.exec("create table orders(id bigint primary key); create publication orders for table orders");
  Process first({program("first_program")}, with_pg_variables(db));
  ASSERT_TRUE(has_slot(db)) << first.errors();
  db.exec("insert into orders values (1), (9000000000); delete from orders");
  EXPECT_TRUE(prints(first, "order 1\norder 9000000000\n")) << first.errors();
}

TEST(Ledger, CountsEveryPaymentOnceThroughSigkills) {
  Database db;
  db.exec("alter database " + db.name() + " set logical_decoding_work_mem = '64kB';" + R"(
    create table payments(account bigint not null, cents bigint not null);
    create publication payments for table payments)");
  const TempDir home;
  write_file(home / "small.sql", R"(\set cents random(1, 1000000)
    insert into payments values (:cents % 50, :cents);)");
  write_file(home / "large.sql", R"(begin;
    insert into payments select n % 50, n from generate_series(1, 600) n;
    savepoint undone;
    insert into payments select n % 50, n from generate_series(1, 600) n;
    rollback to undone;
    commit;)");
  const Command ledger{program("ledger"), home / "ledger"};
  const ProcessOptions environment = with_pg_variables(db);
  run_checked(ledger + Command{"now"}, environment);

  Process pgbench({Cluster::tool("pgbench"), "--no-vacuum", "--client=3", "--rate=400", "--time=3600", "--file",
                   home / "small.sql@50", "--file", home / "large.sql@1"},
                  environment);
  std::mt19937 random(1);
  for (int kill = 0; kill < std::max(scaled(200), 15); ++kill) {
    const std::string before = read_file(home / "ledger");
    Process victim(ledger, environment);
    // Most die at work, and the rest while they start.
    ASSERT_TRUE(kill % 5 == 4 || wait_until([&] { return !victim.running() || read_file(home / "ledger") != before; }));
    std::this_thread::sleep_for(random() % 40'000 * 1us);
    victim.signal(SIGKILL);
    ASSERT_EQ(victim.wait(), 128 + SIGKILL) << victim.errors();
  }
  ASSERT_TRUE(pgbench.running()) << pgbench.errors();
  pgbench.signal(SIGKILL);
  ASSERT_TRUE(
      wait_until([&] { return db.rows("select from pg_stat_activity where application_name = 'pgbench'").empty(); }));

  run_checked(ledger + Command{"now"}, environment);
  const std::string stored = read_file(home / "ledger");
  EXPECT_EQ(stored.substr(stored.find('\n') + 1), db.value(R"(
    select string_agg(account || ' ' || sum || E'\n', '' order by account)
    from (select account, sum(cents) from payments group by 1) as balances)"));
  RecordProperty("payments", db.value("select count(*) from payments"));
}

TEST(Tail, HelpHasExamplesAndMistakesAreNamed) {
  EXPECT_TRUE(contains(run_checked({program("spillway-tail"), "--help"}), "Examples:"));
  EXPECT_TRUE(contains(run_checked({program("spillway-tail"), "--version"}), "spillway-tail 0."));
  expect_refusal({program("spillway-tail"), "--slott", "s", "-p", "p"}, "no flag --slott");
  Scene scene;
  const std::pair<Command, const char*> mistakes[] = {
      {{"--max-inflight-lag", "8 parsecs"}, "--max-inflight-lag"},
      {{"--max-inflight-lag", "64"}, "invalid_option"},
      {{"--max-spill-bytes=-1"}, "--max-spill-bytes"},
      {{"--until", "tomorrow"}, "--until"},
      {{"--streaming", "maybe"}, "on|off"},
      {{"--sloth", "s"}, "--sloth"},
      {{"--create_slot"}, "Write --create-slot"},
      {{"--max-spill-bytes", "8", "GB"}, "'8 GB'"},
      {{"--spill-dir", ""}, "--spill-dir: the path is empty"},
      {{"--publication", "q"}, "publication_missing"},
      {{"--checkpoint-file", scene.spill_dir / "no/such/directory"}, "checkpoint_io_failed"},
      {{"--checkpoint-file", scene.spill_dir.path()}, "checkpoint_io_failed"},
      {{"--dsn", scene.db.conninfo() + " password=" + secret}, "--dsn"},
      {{scene.db.conninfo() + " password=" + secret}, "--dsn"},
      {{"user=postgres", "password=" + secret}, "in quotes"},
      {{"--password", secret}, "--password"},
      {{"--dns=" + scene.db.uri() + "?password=" + secret}, "--dns"},
  };
  scene.insert(1);
  for (const auto& [flags, named] : mistakes) expect_refusal(tail(scene, flags), named);
}

TEST(Tail, TakesFlagsAsPeopleTypeThem) {
  Scene scene;
  const Command spellings[] = {
      {"--until", "NOW", "--streaming", "Off", "--values", " JSON ", "--max-inflight-lag", "8 mib"},
      {"--until=now\r\n", "--max-inflight-lag=1.5G", "--max-spill-bytes=0", "-p", "P", "--streaming=False"},
      {"--until", "now", "--max-inflight-lag", "64kB", "--create-slot", "--spill-dir", scene.spill_dir / "new/"},
  };
  int id = 0;
  for (const Command& flags : spellings) {
    scene.insert(++id);
    const std::string output = run_checked(tail(scene, flags));
    EXPECT_TRUE(contains(output, event(id)));
    EXPECT_EQ(std::count(output.begin(), output.end(), '\n'), 3);
  }
}

TEST(Mirror, MistakesAreNamed) {
  Scene scene;
  const TempDir home;
  const std::string file = "sqlite:" + (home / "copy.db").string();
  const std::string kafka = "kafka://";  // no brokers, so that no mistake leads to a connection
  write_file(home / "colons", "\xEF\xBB\xBF# Saved on Windows\r\n! for Java\r\nsasl.password: " + secret + "\r\n");
  write_file(home / "returns", "# Old line ends\rbootstrap.servers=\runknown = 1\r");
  const std::pair<Command, const char*> mistakes[] = {
      {{"--to", "copy.db"}, "sqlite:FILE"},
      {{"--to", "sqlite::memory:"}, "only a file"},
      {{"--to", file + "?mode=rwc"}, "only a file"},
      {{"--to", file, "--topic-prefix", "shop."}, "--topic-prefix is only for Kafka"},
      {{"--to", file, "--checkpoint-table", ""}, "--checkpoint-table is empty"},
      {{"--to", file, "--recopy", "missing"}, "no table missing"},
      {{"--to", file, "--recopy", "shop.public.t"}, "SCHEMA.TABLE"},
      {{"--to", kafka + "me:" + secret + "@", "-X", "unknown=1"}, "Credentials go in --property-file"},
      {{"--to", kafka + "/orders", "-X", "unknown=1"}, "--topic-prefix names the topics"},
      {{"--to", kafka, "--checkpoint-file", ""}, "the path is empty"},
      {{"--to", kafka, "--property-file", home / "colons"}, "colons, line 3"},
      {{"--to", kafka, "--property-file", home / "returns"}, "property: \"unknown\""},
      {{"--to", kafka, "--property-file", home / "missing"}, "No such file"},
      {{"--to", kafka, "--property-file", home.path()}, "Is a directory"},
  };
  for (const auto& [flags, named] : mistakes) expect_refusal(mirror(scene, flags), named);
}

TEST(Mirror, TakesPathsAndTablesAsPeopleTypeThem) {
  Scene scene;
  scene.db.exec(R"(create table "Odd.""name"(id int primary key); create table "Lines"(id int primary key))");
  const TempDir home;
  const Outcome outcome = run(mirror(scene, {"--to", "SQLite3:~/copy.db", "--spill-dir=~/spill", "--recopy",
                                             "Public.T ", "public.Lines", R"("public"."Odd.""name")"}),
                              {.env = {{"HOME", home.path()}}});
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_TRUE(std::filesystem::is_directory(home / "spill"));
  for (const char* table : {R"("t" ()", R"("Lines" ()", R"("Odd.""name" ()"}) {
    EXPECT_NE(read_file(home / "copy.db").find(table), std::string::npos) << table;
  }
}

TEST(Tail, ASignalEndsItWithAllThatWasPrintedAcknowledged) {
  Scene scene;
  for (const int number : {SIGINT, SIGTERM}) {
    Process process(tail(scene, {}));
    scene.insert(number);
    ASSERT_TRUE(prints(process, event(number))) << process.errors();
    process.signal(number);
    EXPECT_EQ(process.wait(), 0);
    EXPECT_EQ(process.errors(), "");
    EXPECT_EQ(scene.drain(), Lines());
    scene.sink.restore(std::nullopt);
  }
}

struct Pipe {
  static std::array<int, 2> make() {
    std::array<int, 2> ends{-1, -1};
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    return ends;
  }
  std::array<int, 2> ends = make();
  std::optional<Descriptor> reading{ends[0]};
  Descriptor writing{ends[1]};
};

TEST(Tail, AClosedPipeEndsItQuietlyAndLosesNothing) {
  Scene scene;
  for (const bool busy : {false, true}) {
    if (busy) scene.db.exec(fill(1, 5000));
    Pipe pipe;
    Process process(tail(scene, {}), {.output_fd = pipe.writing.get()});
    char first = 0;
    ASSERT_TRUE(busy ? read(pipe.reading->get(), &first, 1) == 1
                     : wait_until([&] { return inspect_slot(scene.options)->active_pid.has_value(); }));
    pipe.reading.reset();
    EXPECT_EQ(process.wait(), 0);
    EXPECT_EQ(process.errors(), "");
  }
  EXPECT_EQ(scene.drain(), filled(1, 5000));
}

TEST(Tail, AFullDiskIsAnErrorAndLosesNothing) {
  Scene scene;
  scene.insert(1);
  const Descriptor full(open("/dev/full", O_WRONLY | O_CLOEXEC));
  const Outcome outcome = run(tail(scene, {}), {.output_fd = full.get()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.errors, "sink_failed: cannot write to standard output: No space"));
  EXPECT_EQ(scene.drain(), inserted({1}));
}

TEST(Tail, ShowsProgressOnATerminalAndWipesIt) {
  Scene scene;
  const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  ASSERT_TRUE(terminal && grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0);
  Process process(Command{"sh", "-c", R"(exec "$@" 2>"$0")", ptsname(terminal.get())} + tail(scene, {}));
  std::string screen;
  const auto look = [&] {
    for (char next = 0; read(terminal.get(), &next, 1) == 1;) screen += next;
    return screen;
  };
  scene.insert(1);
  EXPECT_TRUE(wait_until([&] { return contains(look(), "streaming | 1 changes"); })) << screen;
  process.signal(SIGTERM);
  EXPECT_EQ(process.wait(), 0);
  EXPECT_TRUE(wait_until([&] { return look().ends_with("\r\x1b[K"); })) << screen;
  EXPECT_FALSE(contains(screen, secret));
  EXPECT_FALSE(contains(process.output(), "\x1b"));
}

TEST(Tail, ACheckpointFileSkipsRepeatsAndRefusesGaps) {
  Scene scene;
  const auto file = scene.spill_dir / "at";
  const Command command = tail(scene, {"--checkpoint-file", file, "--until", "now"});
  scene.db.exec("select pg_copy_logical_replication_slot('s', 'earlier')");
  scene.insert(1);
  EXPECT_TRUE(contains(run_checked(command), event(1)));
  const std::string older = read_file(file);

  // The slot goes back, as it may when the server crashes.
  ASSERT_TRUE(wait_until([&] { return !inspect_slot(scene.options)->active_pid; }));
  drop_slot(scene.options);
  scene.db.exec("select pg_copy_logical_replication_slot('earlier', 's')");
  scene.insert(2);
  const std::string output = run_checked(command);
  EXPECT_FALSE(contains(output, event(1)));
  EXPECT_TRUE(contains(output, event(2)));

  for (const auto& [text, code] : {std::pair(older, "slot_ahead"), {older.substr(0, 40), "checkpoint_damaged"}}) {
    write_file(file, text);
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(contains(outcome.errors, code));
    EXPECT_EQ(read_file(file), text);
  }
}

}  // namespace
}  // namespace spillway::test
