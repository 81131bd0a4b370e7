// What the PostgreSQL and SQLite sinks must both do.

#include <csignal>
#include <random>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sinks/mirror_fixture.hpp"

namespace spillway::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class SqlSinks : public testing::TestWithParam<Engine>, public Mirroring {
 protected:
  SqlSinks() : Mirroring(GetParam()) {}

  /// Commits each statement by itself, mirrors, and compares. Gives how many rows had to be copied.
  std::uint64_t mirror(std::initializer_list<const char*> statements) {
    for (const char* sql : statements) source.exec(sql);
    const Stats stats = catch_up();
    EXPECT_EQ(difference(), "");
    return stats.snapshot.rows;
  }

  void start_with_rows() {
    start("create table t(id int primary key, a text)");
    mirror({"insert into t values (1, 'secret'), (2, 'two')"});
  }
};

INSTANTIATE_TEST_SUITE_P(, SqlSinks, testing::Values(Engine::postgres, Engine::sqlite),
                         [](const auto& test) { return test.param == Engine::postgres ? "postgres" : "sqlite"; });

TEST_P(SqlSinks, KeepsUnchangedToastAcrossUpdatesAndKeyChanges) {
  start(R"(create table doc(id int primary key, n int, a text, b text);
           alter table doc alter a set storage external, alter b set storage external;
           create table whole(like doc including all); alter table whole replica identity full;
           create table long_key(k text primary key, n int); alter table long_key alter k set storage external)");
  // First within one flush, and then on rows that the target already has.
  mirror({"insert into doc select g, 0, repeat(md5(g::text), 99), repeat('b', 4000) from generate_series(1, 9) g",
          "insert into whole table doc", "insert into long_key values (repeat('k', 2400), 0)", "update doc set n = 1",
          "update doc set id = 10 where id = 9"});
  mirror({"update doc set n = 2", "update doc set a = null where id = 1", "update doc set b = 'short' where id < 3",
          "update doc set id = id + 100 where id > 4", "update whole set id = -id", "update long_key set n = 1"});
}

TEST_P(SqlSinks, TellsApartTheRowsOfATableWithoutAKey) {
  start(R"(create table log(rowid int, note text, doc json, amount numeric); alter table log replica identity full;
           create table append_only(a int))");
  mirror({"insert into log select 1, null, '{}', 1.0 from generate_series(1, 4)",
          R"(insert into log values (1, '', '{}', 1.0), (1, null, '{ }', 1.0), (1, null, '{}', 1.00))",
          "insert into log values (null, null, null, null)", "insert into append_only values (1), (1)"});
  mirror({"delete from log where amount::text = '1.00'",
          "delete from log where ctid in (select ctid from log where note is null and doc::text = '{}' limit 2)",
          "update log set rowid = 2 where ctid = (select min(ctid) from log)",
          "update log set note = 'x' where rowid is null", "update log set note = note"});
}

// Old and new values together are more than the 1664 columns that PostgreSQL allows in one list.
TEST_P(SqlSinks, FollowsVeryWideTables) {
  std::string columns = "id int2";
  for (int n = 2; n <= 840; ++n) columns += fmt::format(", c{0} int2 default {0}", n);
  start("create table keyless(" + columns + R"(); alter table keyless replica identity full;
        create table keyed(like keyless including all, primary key (id)))");
  mirror({"insert into keyless values (1), (1), (2)", "insert into keyed values (1), (2)"});
  mirror({"update keyless set c840 = 0 where id = 1", "delete from keyless where id = 2", "update keyed set id = -id"});
}

TEST_P(SqlSinks, FollowsEveryKindOfIdentity) {
  start(R"(create table by_code(id int primary key, code text not null unique);
           alter table by_code replica identity using index by_code_code_key;
           create table pair(a int, b text, c int, primary key (b, a));
           create table shifting(id int primary key deferrable); alter table shifting replica identity full;
           create table tagged(tags int[] primary key, n int))");
  mirror({"insert into by_code values (1, 'a'), (2, 'b')", "insert into pair values (1, 'x', 0), (2, 'x', 0)",
          "insert into shifting values (1), (2), (3)", "insert into tagged values ('{1,2}', 0), ('{}', 0)"});
  mirror({"update by_code set code = 'c' where id = 1", "update by_code set id = 3 where id = 2",
          "update pair set c = 1 where a = 1", "delete from pair where a = 2", "update shifting set id = id + 1",
          "update tagged set n = 1"});
  EXPECT_THROW(target->run("insert into by_code values (1, 'new')"), std::runtime_error);
  EXPECT_THROW(target->run("insert into by_code values (9, 'c')"), std::runtime_error);
  EXPECT_THROW(target->run("insert into pair values (1, 'x', 9)"), std::runtime_error);
}

TEST_P(SqlSinks, KeepsOddNamesAndValuesAsText) {
  start(R"(create schema "it's"; create table "it's"."a"".b {}"("$1" int primary key, "order" text, "Ü ?" text))");
  mirror(
      {R"(insert into "it's"."a"".b {}" select g, E'\t\n\r\\N\\.', '"); drop table x' from generate_series(1, 300) g)"});
  mirror({R"(update "it's"."a"".b {}" set "order" = 'NULL', "Ü ?" = '{"é",}' where "$1" < 3)"});
}

TEST_P(SqlSinks, FollowsTruncatePartitionsAndInheritance) {
  start(R"(create table part(id int primary key, v int) partition by range (id);
           create table low partition of part for values from (0) to (10);
           create table high partition of part default;
           create table parent(id int primary key); create table child(primary key (id)) inherits (parent);
           create publication p for all tables with (publish_via_partition_root))");
  mirror({"insert into part values (1, 1), (20, 2)", "insert into parent values (1)", "insert into child values (1)"});
  mirror({"update part set id = 30 where id = 1", "insert into parent values (2)", "truncate only parent",
          "insert into parent values (2)"});
}

TEST_P(SqlSinks, CopiesAgainWhenOnlyThePartitionsSayWhichRowHasChanged) {
  start(R"(create table bare(id int, v text) partition by range (id);
           create table bare_part partition of bare (primary key (id)) default;
           create table whole(like bare) partition by range (id); alter table whole replica identity full;
           create table whole_part partition of whole (primary key (id)) default;
           create publication p for all tables with (publish_via_partition_root))");
  mirror({"insert into bare values (1, 'a'), (2, 'b'), (3, 'c')", "insert into whole table bare"});
  mirror({"update bare set v = 'x' where id = 2", "update whole set v = 'x' where id = 2"});
  mirror({"delete from bare where id = 3"});
}

// Few values, so that keys and the second unique column are swapped, freed and taken again within each flush.
TEST_P(SqlSinks, EndsAsTheSourceDoesAfterRandomChanges) {
  const std::string tables = R"(
    create table plain(id int primary key, code int, big text);
    create table second(id int primary key, code int unique, big text);
    create table keyless(id int, code int, big text);)";
  target->run(tables);
  start(tables + R"(alter table keyless replica identity full;
                    alter table plain alter big set storage external; alter table second alter big set storage external)");
  for (int seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(seed);
    const std::string changes = fmt::format(R"(do $$ begin
      perform setseed(0.{});
      for step in 1..1500 loop
        begin
          execute format(
            (array['insert into %1$s values (%2$s, %3$s, repeat(''%3$s'', 2500))', 'insert into %s values (%s, %s)',
                   'update %s set id = %s where id = %s', 'update %s set code = %s where id = %s',
                   'update %s set code = %s where code = %s', 'update %s set big = %s where id = %s',
                   'delete from %s where id = %s'])[1 + floor(random() * 7)],
            (array['plain', 'second', 'keyless'])[1 + floor(random() * 3)], floor(random() * 9), floor(random() * 9));
        exception when unique_violation then null;
        end;
      end loop; end $$)",
                                            seed);
    mirror({changes.c_str()});
  }
}

TEST_P(SqlSinks, GivesOldRowsTheValueOfAnAddedColumnWithoutCopying) {
  start_with_rows();
  EXPECT_EQ(
      0, mirror({"alter table t add b text default 'it''s', add c int, add d int[] default '{1,2}'",
                 "alter table t alter b set default 'later', alter c set default 5", "insert into t(id) values (3)"}));
  target->run("alter table t add e text");
  EXPECT_EQ(0, mirror({"alter table t add e text default 'known'", "delete from t where id = 3"}));
  // After a rewrite, only the mark shows that none has followed the new column.
  mirror({"truncate t", "insert into t(id) values (1)"});
  EXPECT_EQ(0, mirror({"alter table t add f int", "insert into t(id) values (2)"}));
}

TEST_P(SqlSinks, CopiesAgainWhenTheCatalogCannotTellWhatOldRowsHold) {
  start_with_rows();
  EXPECT_EQ(3, mirror({"alter table t add b text default md5(random()::text)", "insert into t values (3)"}));
  EXPECT_EQ(4, mirror({"alter table t add c int default 7", "alter table t alter c drop default", "vacuum full t",
                       "insert into t values (4)"}));
}

TEST_P(SqlSinks, CopiesAgainWhenAColumnCeasesToBeGenerated) {
  const std::string columns = "(id int primary key, twice int generated always as (2 * id) stored);";
  start("create table t" + columns + "create table late" + columns);
  source.exec("insert into t values (1)");
  catch_up();
  mirror({"alter table t alter twice drop expression", "grant select on t to public", "insert into t values (2, 0)",
          "insert into late values (1)", "alter table late alter twice drop expression",
          "insert into late values (2)"});
}

TEST_P(SqlSinks, CopiesAgainWhenANameHasPassedToAnotherColumn) {
  start("create table t(id int primary key, a text, b text)");
  mirror({"insert into t values (1, 'a', 'b')"});
  for (const char* change : {"alter table t rename a to x; alter table t rename b to a; alter table t rename x to b",
                             "alter table t rename a to old_a; alter table t add a text default 'new'",
                             "alter table t drop b, add b text"}) {
    SCOPED_TRACE(change);
    mirror({change, "insert into t select max(id) + 1 from t"});
  }
}

TEST_P(SqlSinks, CopiesAgainATableThatHasBeenRenamedSinceItsLastChange) {
  start_with_rows();
  mirror({"alter table t add b text default md5(random()::text)", "insert into t values (3)",
          "alter table t rename to u"});
  target->run("update spillway_checkpoint_tables set needs_copy = 1; delete from u");
  mirror({"alter table u rename to v"});
}

TEST_P(SqlSinks, LetsNoRowThatAwaitsItsCopyStandInTheWayOfAKeyOrADomain) {
  const std::string domain = "create domain required as int not null;";
  if (GetParam() == Engine::postgres) target->run(domain);
  start(domain + "create table t(id int); alter table t replica identity full");
  mirror({"insert into t values (1), (1)"});
  mirror({"alter table t add b text default md5(random()::text)",
          "update t set id = 2 where ctid = (select min(ctid) from t)",
          "alter table t add primary key (id), replica identity default", "insert into t values (3)"});
  mirror({"alter table t add c required default 4", "insert into t values (4)"});
}

TEST_P(SqlSinks, MovesATableBetweenSchemasThatHaveItsOtherName) {
  start("create table t(id int); create table u(id int); create schema z; create table z.t(id int)");
  mirror({"insert into t values (1)", "insert into u values (2)", "insert into z.t values (3)"});
  mirror({"alter table t rename to x; alter table x set schema z; alter table z.x rename to u",
          "insert into z.u values (4)"});
}

TEST_P(SqlSinks, CopiesAgainWhatAColumnListOrRowFilterWithheld) {
  if (Cluster::major_version() < 15) return SUCCEED() << "PostgreSQL 14 has neither";
  start(R"(create table t(id int primary key, big text); alter table t alter big set storage external;
           create publication p for table t(id) where (id > 0))");
  source.exec("insert into t values (1, 'hidden'), (-1, repeat('x', 5000))");
  catch_up();
  mirror({"alter publication p set table t where (id > 0)", "insert into t values (2)"});
  mirror({"update t set id = 3 where id = -1"});
}

TEST_P(SqlSinks, RemembersAcrossRunsThatATableAwaitsItsCopy) {
  start_with_rows();
  target->run("update spillway_checkpoint_tables set needs_copy = 1; delete from t");
  EXPECT_EQ(2, mirror({"update t set a = 'new'"}));
  EXPECT_EQ(0, mirror({"update t set a = 'newer'"}));
}

TEST_P(SqlSinks, FollowsWideningRenamingAndANewKey) {
  start(R"(create table t(id int primary key, a varchar(3), n numeric(4,1));
           create table k(id int not null); alter table k replica identity full)");
  mirror({"insert into t values (1, 'abc', 1.5)", "insert into k values (1)"});
  EXPECT_EQ(0, mirror({"alter table t alter id type bigint, alter a type varchar(9), alter n type numeric(9,1)",
                       "insert into t values (5000000000, 'abcdefghi', 12345678.9)", "alter table t rename to u",
                       "update u set a = 'x' where id = 1",
                       "alter table k add primary key (id), replica identity default", "update k set id = 2"}));
  EXPECT_THROW(target->run("insert into k values (2)"), std::runtime_error);
}

TEST_P(SqlSinks, HaltsOnADestructiveChangeUntilTheUserHasActed) {
  struct Case {
    const char* change;
    const char* complaint;
    const char* remedy;
  };
  start("create table t(id int primary key, a text, b int, c numeric)");
  mirror({"insert into t values (1, 'secret', 2, 1.25)"});
  for (const Case& c : {
           Case{"alter table t rename a to z", "\"a\" was dropped, renamed", "alter table t rename a to z"},
           Case{"alter table t drop z", "\"z\" was dropped, renamed", "alter table t drop z"},
           Case{"alter table t alter b type text using b * 2", "\"b\" has a new type, text", "drop table t"},
           Case{"alter table t alter c type numeric(3,1)", "\"c\" has a new type, numeric(3,1)", "drop table t"},
           Case{"drop table t; create table t(id int primary key)", "replaced a table", "drop table t"},
       }) {
    SCOPED_TRACE(c.change);
    source.exec(c.change);
    source.exec("insert into t select coalesce(max(id), 0) + 1 from t");
    EXPECT_THAT(halt(), AllOf(HasSubstr("schema_conflict"), HasSubstr(c.complaint), HasSubstr("public.t")));
    target->run(c.remedy);
    mirror({});
  }
}

TEST_P(SqlSinks, HaltsOnDriftWithoutQuotingOrCommittingAnything) {
  start_with_rows();
  for (const auto& [damage, change] :
       {std::pair{"delete from t where id = 1", "update t set a = 'secret2' where id = 1"},
        std::pair{"delete from t where id = 2", "delete from t where id = 2"},
        std::pair{"insert into t values (7, 'x')", "insert into t values (7, 'secret')"}}) {
    SCOPED_TRACE(change);
    target->run(damage);
    const Rows before = target->run("select * from t order by id");
    source.exec(std::string("insert into t select min(id) - 1 from t; ") + change);
    EXPECT_THAT(halt(), AllOf(HasSubstr("target_drifted"), HasSubstr("\"t\""), Not(HasSubstr("secret"))));
    EXPECT_EQ(target->run("select * from t order by id"), before);
    run_checked(mirror_command({"--recopy", "public.t", "--until", "now"}));
    EXPECT_EQ(difference(), "");
  }
}

TEST_P(SqlSinks, RefusesAPublishedCheckpointTableAndAnUnknownFormat) {
  start_with_rows();
  source.exec("create table spillway_checkpoint()");
  source.exec("insert into t values (3)");
  EXPECT_THAT(halt(), AllOf(HasSubstr("the source publishes"), HasSubstr("spillway_checkpoint")));
  options.publications = {" P"};
  EXPECT_THAT(halt(), HasSubstr("the source publishes"));
  target->run("update spillway_checkpoint set format = 2");
  EXPECT_THAT(halt(), HasSubstr("is in format 2"));
  target->run("drop table spillway_checkpoint; create table spillway_checkpoint(mine int)");
  EXPECT_THAT(halt(), HasSubstr("holds no checkpoints"));
}

/// Changes that a test spells out, for what a real server does only now and then.
class Script final : public Transaction {
 public:
  explicit Script(std::uint64_t position) : Transaction({.end_lsn = Lsn(position)}) {}

  Script& add(Op op, const Relation& table, std::initializer_list<std::string_view> row = {}, bool backfilling = true) {
    std::vector<Cell>& cells = rows_.emplace_back();
    for (const std::string_view text : row) cells.push_back({text, ValueState::present});
    Change::Parts& parts = parts_.emplace_back(Change::Parts{.op = op, .relation = &table, .backfilling = backfilling});
    (op == Op::remove ? parts.before : parts.after) = cells.data();
    return *this;
  }
  Ack defer() override { return {}; }

 private:
  const Change* next() override { return next_ == parts_.size() ? nullptr : &change_.emplace(parts_[next_++]); }

  std::vector<std::vector<Cell>> rows_;
  std::vector<Change::Parts> parts_;
  std::size_t next_ = 0;
  std::optional<Change> change_;
};

std::shared_ptr<const Relation> scripted_table() {
  return std::make_shared<const Relation>(RelationId{1}, "public", "t", ReplicaIdentity::primary_key,
                                          std::vector<Column>{{.name = "id", .type_id = TypeId::int4, .key = true},
                                                              {.name = "a", .type_id = TypeId::text}});
}

Checkpoint at(std::uint64_t position) {
  return {{.system_id = 1, .timeline = 1, .database = "db", .slot = "s"}, Lsn(position), Lsn(position)};
}

TEST_P(SqlSinks, UpsertsAndPassesOverMissingRowsInAResumedSnapshot) {
  start("create table other()");
  target->run("create table t(id int primary key, a text unique); insert into t values (9, 'stale')");
  const auto t = scripted_table();
  Stream stream(options);
  const auto sink = make_sink(stream);
  EXPECT_EQ(sink->resume(), std::nullopt);
  sink->write(Script(1).add(Op::reset, *t).add(Op::read, *t, {"1", "a"}).add(Op::read, *t, {"2", "b"}));
  sink->flush(at(1));
  sink->write(
      Script(2).add(Op::update, *t, {"5", "e"}).add(Op::remove, *t, {"6", "f"}).add(Op::insert, *t, {"7", "g"}));
  sink->write(Script(3).add(Op::read, *t, {"1", "b"}).add(Op::read, *t, {"2", "a"}).add(Op::read, *t, {"7", "h"}));
  sink->flush(at(3));
  sink->write(Script(4).add(Op::read, *t, {"3", "b"}));
  sink->flush(at(4));
  EXPECT_EQ(target->run("select * from t order by id"), (Rows{{"2", "a"}, {"3", "b"}, {"7", "h"}}));
}

TEST_P(SqlSinks, TellsARowReadTwiceFromOneInsertedTwiceWhereTheTargetHasNoKey) {
  start("create table other()");
  const auto t =
      std::make_shared<const Relation>(RelationId{1}, "public", "t", ReplicaIdentity::full,
                                       std::vector<Column>{{.name = "id", .type_id = TypeId::int4, .key = true}});
  Stream stream(options);
  const auto sink = make_sink(stream);
  EXPECT_EQ(sink->resume(), std::nullopt);
  sink->write(Script(1).add(Op::reset, *t).add(Op::read, *t, {"1"}));
  sink->write(Script(2).add(Op::read, *t, {"1"}).add(Op::insert, *t, {"2"}).add(Op::insert, *t, {"2"}));
  sink->flush(at(2));
  EXPECT_EQ(target->run("select id from t order by id"), (Rows{{"1"}, {"2"}, {"2"}}));
}

TEST_P(SqlSinks, LetsOnlyOneOfTwoInstancesCommit) {
  start("create table other()");
  const auto t = scripted_table();
  Stream stream(options);
  const auto winner = make_sink(stream);
  const auto loser = make_sink(stream);
  // Once with no checkpoint yet, and once with one.
  for (const std::uint64_t round : {1U, 2U}) {
    const std::string id = std::to_string(round);
    const auto deliver = [&](Sink& sink) {
      sink.write(Script(round).add(Op::insert, *t, {id, "x"}, false));
      sink.flush(at(round));
    };
    EXPECT_EQ(winner->resume(), loser->resume());
    deliver(*winner);
    EXPECT_THROW(deliver(*loser), RetryLater);
    loser->discard();
    EXPECT_EQ(loser->resume(), at(round));
  }
  winner->write(Script(3).add(Op::insert, *t, {"3", "discarded"}, false));
  winner->discard();
  EXPECT_EQ(target->run("select count(*) from t"), Rows{{"2"}});
}

TEST_P(SqlSinks, AppliesEverythingOnceThoughKilledDuringTheCopyAndAfter) {
  source.exec(R"(create table account(id int primary key, balance int, filler text);
                 insert into account select g, 0, md5(g::text) from generate_series(1, 60000) g;
                 create table history(account int); alter table history replica identity full;
                 create publication p for all tables)");
  Process load({Cluster::tool("pgbench"), "-n", "-c2", "-R500", "-T600", "-f-", source.conninfo()});
  load.write_input(R"(\set id random(1, 60000)
    begin; update account set balance = balance + 1 where id = :id; insert into history values (:id); commit;)");
  load.close_input();

  std::mt19937 random(1);
  for (int kills = 0; kills < 10; ++kills) {
    Process mirror(mirror_command({"--create-slot", "--snapshot"}));
    std::this_thread::sleep_for(std::chrono::milliseconds(60 + random() % 250));
    mirror.signal(SIGKILL);
    ASSERT_EQ(mirror.wait(), 128 + SIGKILL) << mirror.errors();
  }
  ASSERT_TRUE(load.running()) << load.errors();
  load.signal(SIGKILL);
  ASSERT_TRUE(wait_until(
      [&] { return !source.holds("select true from pg_stat_activity where application_name = 'pgbench' limit 1"); }));
  run_checked(mirror_command({"--create-slot", "--snapshot", "--until", "now"}));
  EXPECT_NE(source.value("select count(*) from history"), "0");
  EXPECT_EQ(difference(), "");
}

}  // namespace
}  // namespace spillway::test
