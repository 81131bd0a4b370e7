// A sink ends up equal to the source although snapshots are cut into rounds and killed while the tables are written to.
// SPILLWAY_SEEDS sets the number of seeds.

#include <cstdlib>
#include <map>
#include <random>
#include <set>

#include <fmt/format.h>
#include <spillway/spillway.hpp>

#include "integration/harness.hpp"

namespace spillway::test {
namespace {

struct Killed {};

/// Keeps `keyless` as a bag and the other tables by key, as docs/snapshots.md asks of a sink.
class Replica final : public Sink {
 public:
  /// A sink that is not transactional keeps through a kill what it wrote after its checkpoint.
  Replica(bool transactional, unsigned seed) : transactional_(transactional), random_(seed) {}

  std::optional<Checkpoint> resume() override {
    return checkpoint_.empty() ? std::nullopt : std::optional(Checkpoint::parse(checkpoint_));
  }

  void write(Transaction& transaction) override {
    for (const Change& change : transaction) apply(change);
    if (transaction.is_snapshot() && kills_left > 0 && random_() % 12 == 0) throw Killed();
  }

  void flush(const Checkpoint& checkpoint) override {
    if (kills_left > 0 && random_() % 25 == 0) throw Killed();
    checkpoint_ = checkpoint.to_string();
    if (transactional_) durable_ = tables_;
  }

  void discard() noexcept override {
    if (transactional_) tables_ = durable_;
  }

  [[nodiscard]] std::multiset<std::string> rows(const std::string& table) {
    std::multiset<std::string> rows;
    for (const auto& [key, row] : tables_[table]) rows.insert(fmt::format("{} {} {}", row[0], row[1], row[2]));
    return rows;
  }

  int kills_left = 0;

 private:
  using Cells = std::array<std::string, 3>;
  using Table = std::multimap<std::string, Cells>;

  static std::string key_of(const Change& change, const Row& row) {
    std::string key(row["id"].text());
    return change.relation().name() == "keyless" ? key + ' ' + row["n"].as<std::string>() : key;
  }

  void apply(const Change& change) {
    if (change.op() == Op::truncate) {
      for (const Relation* relation : change.truncate().relations) tables_[relation->name()].clear();
      return;
    }
    Table& table = tables_[change.relation().name()];
    if (change.op() == Op::reset) table.clear();
    const bool is_exact = transactional_ && !change.backfilling();
    Cells cells;
    if (change.op() == Op::update || change.op() == Op::remove) {
      const auto old = table.find(key_of(change, change.key()));
      EXPECT_FALSE(is_exact && old == table.end()) << line_of(change);
      if (old == table.end()) return;
      cells = table.extract(old).mapped();
    }
    if (!change.has_after()) return;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (change.after()[i].has_value()) cells[i] = change.after()[i].text().substr(0, 32);
    }
    const std::string key = key_of(change, change.after());
    if (change.relation().name() != "keyless") {
      EXPECT_FALSE(table.erase(key) > 0 && is_exact) << line_of(change);
    }
    table.emplace(key, cells);
  }

  bool transactional_;
  std::mt19937 random_;
  std::map<std::string, Table> tables_;
  std::map<std::string, Table> durable_;
  std::string checkpoint_;
};

const std::array<std::string, 4> table_names{"plain", "toasted", "parted", "keyless"};

std::string insert_into(const std::string& table, unsigned count) {
  return fmt::format(
      "insert into {} select nextval('ids') {}, 0, repeat(md5({}::text), {}) from generate_series(1, {})", table,
      table == "keyless" ? "% 50" : "", table == "keyless" ? "1" : "random()", table == "toasted" ? 70 : 4, count);
}

/// Vacuum makes room in early pages, so that updated rows move to where the copy has already been.
void write_at_random(Sql& db, std::mt19937& random) {
  const std::string& table = table_names[random() % table_names.size()];
  const std::string some = fmt::format("where id % 47 = {}", random() % 47);
  const auto choice = random() % 1000;
  if (choice < 400) return db.exec(fmt::format("update {} set n = n + 1 {}", table, some));
  if (choice < 550) return db.exec(fmt::format("update {} set id = nextval('ids') {}", table, some));
  if (choice < 680) return db.exec(fmt::format("delete from {} {}", table, some));
  if (choice < 800) return db.exec(insert_into(table, table == "plain" ? 30 : 8));
  if (choice < 992) return db.exec("vacuum " + table);
  db.exec(choice < 997 ? "vacuum full " + table : fmt::format("truncate {}; {}", table, insert_into(table, 300)));
}

void converge(unsigned seed) {
  const bool transactional = seed % 3 != 0;
  Scene scene(Cluster::shared(), Scene::Slot::missing);
  scene.db.exec(R"(
    create sequence ids;
    create table plain(id int primary key, n int, body text);
    create table toasted(like plain including all); alter table toasted alter body set storage external;
    create table parted(like plain including all) partition by hash (id);
    create table even partition of parted for values with (modulus 2, remainder 0);
    create table odd partition of parted for values with (modulus 2, remainder 1);
    alter publication p set (publish_via_partition_root);
    create table keyless(like plain); alter table keyless replica identity full)");
  for (const std::string& table : table_names) scene.db.exec(insert_into(table, table.starts_with('p') ? 1200 : 300));
  scene.options.create_slot = true;
  scene.options.snapshot = SnapshotMode::initial;
  scene.options.snapshot_workers = 1 + seed % 3;
  scene.options.snapshot_round = seed % 4 == 0 ? 1min : 1ms;
  scene.options.max_inflight_lag = 32 * KiB;
  scene.options.until = Now{};

  Replica replica(transactional, seed);
  {
    const std::jthread writer([&, db = scene.db.connect()](const std::stop_token& stop) mutable {
      for (std::mt19937 random(seed); !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
        write_at_random(db, random);
      }
    });
    for (replica.kills_left = 6; replica.kills_left >= 0; --replica.kills_left) {
      try {
        Stream(scene.options).run(replica);
      } catch (const Killed&) {
        continue;
      }
    }
  }
  scene.options.until = wal_end(scene.db);
  Stream(scene.options).run(replica);

  for (const std::string& table : table_names) {
    if (table == "keyless" && !transactional) continue;  // a bag cannot be given its changes twice
    const Lines rows = scene.db.column("select concat_ws(' ', id, n, left(body, 32)) from " + table);
    const std::multiset<std::string> copied = replica.rows(table);
    EXPECT_TRUE(copied == std::multiset(rows.begin(), rows.end()))
        << table << ": " << copied.size() << " of " << rows.size();
  }
}

TEST(SnapshotConvergence, HoldsUnderWritesRoundsAndKills) {
  const char* const wanted = std::getenv("SPILLWAY_SEEDS");
  for (unsigned seed = 1; seed <= (wanted != nullptr ? std::stoul(wanted) : 6) && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    converge(seed);
  }
}

}  // namespace
}  // namespace spillway::test
