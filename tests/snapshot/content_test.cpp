#include <algorithm>
#include <map>

#include "integration/harness.hpp"

namespace spillway::test {
namespace {

constexpr const char* tables = R"(
  create table root(id int primary key, a text) partition by range (id);
  create table middle partition of root for values from (0) to (20) partition by range (id);
  create table low(a text, gone int, id int not null); alter table low drop gone;
  alter table middle attach partition low for values from (0) to (10);
  create table high partition of middle for values from (10) to (20);
  create table top partition of root for values from (20) to (30);
  create table parent(id int primary key, twice int generated always as (id * 2) stored); create table child() inherits (parent);
  create schema "Odd.S"; create type mood as enum ('ok'); create domain amount as numeric(5, 2);
  create table "Odd.S"."x""y"(id int not null, "a b" text, m mood[], n amount, e text); create table nothing();
  create unique index identity on "Odd.S"."x""y"(id) include (n); alter table "Odd.S"."x""y" replica identity using index identity;
  alter table child replica identity full; create unlogged table unlogged(id int);)";

constexpr const char* rows_everywhere = R"(
  insert into root select g, 'r' || g from generate_series(1, 29, 3) g; insert into parent values (1); insert into child values (2);
  insert into "Odd.S"."x""y" values (1, E'\t\n\r\\\b\f\x0b\x01é', '{ok}', 1.5, ''), (2, '\N', null, null, '\.');
  insert into nothing default values; insert into unlogged values (1))";

constexpr std::pair<int, const char*> publication_cases[] = {
    {14, "create publication a for all tables"},
    {14, "create publication a for all tables with (publish_via_partition_root)"},
    {14, "create publication a for table middle, parent"},
    {14, "create publication a for table middle, only parent with (publish_via_partition_root)"},
    {14, "create publication a for table root with (publish_via_partition_root); create publication b for table low"},
    {14,
     "create publication a for table root; create publication b for table middle with (publish_via_partition_root)"},
    {15,
     R"(create publication a for tables in schema "Odd.S", table root where (id > 9) with (publish_via_partition_root))"},
    {15,
     "create publication a for table root (id) where (id < 5), low where (id = 7) with (publish_via_partition_root)"},
    {15, "create publication a for table root, low where (id = 7)"},
    {15, "create publication a for table top where (id = 22); create publication b for table top where (a = 'r28')"},
    {15, "create publication a for table top where (id = 22); create publication b for table top"},
    {15,
     "create publication a for table top where (id = 22); create publication b for table top with (publish = "
     "'update')"},
    {15, "create publication a for tables in schema public, table top where (id = 22)"},
    {18, "create publication a for table parent with (publish_generated_columns = stored)"},
    {18, "create publication a for table only parent (id, twice)"},
};

/// The rows of one op, sorted, and the layout that each table's came with.
struct Seen {
  Lines rows;
  std::map<RelationId, std::shared_ptr<const Relation>> layouts;
};

Seen collect(Scene& scene, Op op) {
  Seen seen;
  scene.sink.on_change = [&](const Change& change) {
    if (change.op() != op) return;
    std::string row = line_of(change).substr(to_string(op).size());
    for (const Value value : change.after()) row += ' ' + value.type().name;
    seen.rows.push_back(row);
    seen.layouts[change.relation().id()] = change.relation().shared_from_this();
  };
  scene.drain();
  std::sort(seen.rows.begin(), seen.rows.end());
  return seen;
}

TEST(SnapshotContent, IsWhatTheStreamSendsOfTheSameRows) {
  for (const auto& [since, publications] : publication_cases) {
    if (since > Cluster::major_version()) continue;
    SCOPED_TRACE(publications);
    Scene scene(Cluster::shared(), Scene::Slot::missing);
    scene.db.exec(std::string(tables) + publications);
    scene.options.publications = scene.db.column("select pubname from pg_publication where pubname <> 'p'");
    scene.db.create_slot("s");
    scene.db.exec(rows_everywhere);
    const Seen streamed = collect(scene, Op::insert);
    scene.options.snapshot = SnapshotMode::initial;
    const Seen copied = collect(scene, Op::read);
    EXPECT_FALSE(streamed.rows.empty());
    ASSERT_EQ(copied.rows, streamed.rows);
    for (const auto& [id, layout] : streamed.layouts) {
      EXPECT_TRUE(same_layout(*layout, *copied.layouts.at(id))) << layout->name();
    }
  }
}

}  // namespace
}  // namespace spillway::test
