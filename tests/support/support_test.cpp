#include <csignal>

#include <gtest/gtest.h>

#include "support/database.hpp"

namespace spillway::test {
namespace {

TEST(Process, PassesInputAndEnvironmentAndCapturesOutput) {
  Process shell({"sh", "-c", "read line; echo $line $WORD; echo oops >&2; exit 3"}, {.env = {{"WORD", "two"}}});
  EXPECT_GT(shell.peak_rss(), 0);
  EXPECT_THROW(shell.wait(std::chrono::milliseconds(10)), std::runtime_error);
  shell.write_input("one\n");
  EXPECT_EQ(shell.wait(), 3);
  EXPECT_EQ(shell.output(), "one two\n");
  EXPECT_EQ(shell.errors(), "oops\n");
  EXPECT_THROW(Process({"no-such-program"}), std::system_error);
}

TEST(Database, GoesWithItsSlotsAndPreparedTransactions) {
  for (int round = 0; round < 2; ++round) {
    Database database;
    database.create_slot("same_name");
    database.exec("begin; create table t (id int); prepare transaction 'same_id'");
    EXPECT_EQ(database.rows("select $1::text, null", {"é"}), (Rows{{"é", std::nullopt}}));
  }
  EXPECT_EQ(Cluster::shared().connect().value("select count(*) from pg_replication_slots"), "0");
}

TEST(Cluster, StandbyFollowsAndIsPromoted) {
  Cluster primary;
  Cluster standby({.primary = primary, .slot = "standby"});
  primary.connect().exec("create table t as select 7 as id");
  standby.catch_up_with(primary);
  primary.stop();
  standby.promote();
  standby.restart(Shutdown::immediate);
  EXPECT_EQ(Sql(standby.socket_conninfo()).value("update t set id = id + 1 returning id"), "8");
}

TEST(ClusterDeathTest, GoesWhenItsProcessIsKilled) {
  const TempDir notes;
  const auto start_and_die = [&] {
    const Cluster cluster({.own_identity = true});
    write_file(notes / "conninfo", cluster.conninfo());
    write_file(notes / "home", cluster.socket_dir().string());
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(start_and_die(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(wait_until([&] { return !std::filesystem::exists(read_file(notes / "home")); }));
  EXPECT_THROW(Sql(read_file(notes / "conninfo")), std::runtime_error);
}

}  // namespace
}  // namespace spillway::test
