#include <algorithm>
#include <csignal>
#include <set>

#include <gtest/gtest.h>

#include "model/text.hpp"
#include "support/database.hpp"

namespace spillway::test {
namespace {

class OutboxRelay : public testing::Test {
 protected:
  OutboxRelay() {
    db.exec("create table outbox (key text, payload jsonb); create publication outbox for table outbox");
    db.create_slot("outbox");
  }

  /// One transaction for each event, so that each partition holds some back.
  void send(int first, int last) {
    for (int n = first; n <= last; ++n) {
      db.exec("insert into outbox values ($1::int % 23, to_jsonb($1::int))", {std::to_string(n)});
    }
  }

  std::vector<std::string> relayed() const {
    std::vector<std::string> lines;
    for (const auto& file : std::filesystem::directory_iterator(directory.path())) {
      if (!file.path().filename().string().starts_with("partition-")) continue;
      const std::string content = read_file(file.path());
      for (const std::string_view line : model::split(content, '\n')) {
        if (line.ends_with('}')) lines.emplace_back(line);
      }
    }
    return lines;
  }

  void relay_everything() {
    const auto rows = db.column("select to_json(outbox) from outbox");
    const std::set expected(rows.begin(), rows.end());
    Process relay(command);
    EXPECT_TRUE(wait_until([&] {
      const auto lines = relayed();
      return std::set(lines.begin(), lines.end()) == expected || !relay.running();
    }));
    relay.signal(SIGTERM);
    EXPECT_EQ(relay.wait(), 0) << relay.errors();
    const auto lines = relayed();
    EXPECT_EQ(std::set(lines.begin(), lines.end()), expected);
  }

  Database db;
  TempDir directory;
  const Command command{program("outbox-relay"), db.conninfo(), directory.path()};
};

TEST_F(OutboxRelay, RepeatsNothingAfterACleanStop) {
  send(1, 50);
  relay_everything();
  send(51, 100);
  relay_everything();
  EXPECT_EQ(relayed().size(), 100U);
}

TEST_F(OutboxRelay, LosesNothingWhenOnePartitionFailsAndOthersConfirm) {
  send(1, 100);
  std::filesystem::create_directory(directory / "partition-2");
  const Outcome failed = run(command);
  EXPECT_EQ(failed.status, 1);
  EXPECT_NE(failed.errors.find("partition-2"), std::string::npos) << failed.errors;

  std::filesystem::remove(directory / "partition-2");
  write_file(directory / "partition-2", R"({"key":"half a li)");
  relay_everything();
}

TEST(CacheInvalidator, ServesTheStreamAndSignalsFromOneLoop) {
  Database db;
  db.exec("create table t (id int primary key); insert into t values (1), (2); create publication p for table t");
  Process child({program("cache-invalidator"), db.conninfo(), "p"});
  const auto prints = [&](const std::string& text) {
    return wait_until([&] { return child.output().find(text) != std::string::npos; });
  };
  const std::string slots = "from pg_replication_slots where database = current_database()";
  ASSERT_TRUE(wait_until([&] { return db.holds("select confirmed_flush_lsn is not null " + slots); }))
      << child.errors();

  db.exec("update t set id = 3 where id = 1; delete from t where id = 2; truncate t");
  EXPECT_TRUE(prints("public.t {\"id\":1}\npublic.t {\"id\":2}\npublic.t *\n")) << child.output();
  child.signal(SIGUSR1);
  EXPECT_TRUE(prints("spillway_")) << child.output();
  child.signal(SIGINT);
  EXPECT_EQ(child.wait(), 0) << child.errors();
  EXPECT_TRUE(wait_until([&] { return db.holds("select count(*) = 0 " + slots); }));
}

}  // namespace
}  // namespace spillway::test
