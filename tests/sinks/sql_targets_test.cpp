// What is particular to PostgreSQL or to SQLite as a target.

#include <thread>

#include <gmock/gmock.h>
#include <spillway/sinks/postgres.hpp>

#include "sinks/mirror_fixture.hpp"

namespace spillway::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class PostgresSink : public testing::Test, public Mirroring {
 protected:
  PostgresSink() : Mirroring(Engine::postgres) {}

  void start_alike(const std::string& schema) {
    target->run(schema);
    start(schema);
  }

  void mirror(const std::string& sql) {
    source.exec(sql);
    catch_up();
    EXPECT_EQ(difference(), "");
  }

  void connect_as(const std::string& conninfo) {
    make_sink = [conninfo](Stream& stream) { return make_postgres_sink(stream, {.conninfo = conninfo}); };
  }
};

TEST_F(PostgresSink, CarriesEveryValueThroughBinaryCopyTextCopyAndStatements) {
  start(
      R"(create table binary_copy(id int, b bool, s smallint, l bigint, r real, f float8, n numeric, raw bytea, u uuid,
             d date, ts timestamp, tz timestamptz, c char(3), v varchar(9), j json, jb jsonb, primary key (id));
           create table text_copy(like binary_copy including all, i interval, bits bit(3), m money, x xml, a varchar(2)[]))");
  target->run(R"(do $$ begin execute format('alter database %I set DateStyle = ''ISO, DMY''', current_database());
                             execute format('alter database %I set array_nulls = off', current_database()); end $$)");
  mirror(R"(
    insert into binary_copy values
      (-1, true, -32768, -9223372036854775808, 'NaN', '-0', 'NaN', '', null, 'infinity', '-infinity', 'infinity', '', '', '1', '1'),
      (-2, false, 32767, 9223372036854775807, '-Infinity', 5e-324, '-Infinity', '\x00ff5c', md5('')::uuid, '4713-01-01 BC',
       '294276-12-31 23:59:59.999999', '4713-01-01 00:00:00.000001+00 BC', 'é', E'\\\t\n\r', '{"a" : 1}', '{"a": [1.50]}'),
      (-3, null, 0, 0, 1e-45, 1.7976931348623157e308, 'Infinity', null, null, '5874897-12-31', '1999-12-31 23:59:59.5',
       null, null, null, null, null);
    insert into binary_copy(id, n) values (-4, 0), (-5, 0.000), (-6, 1e4), (-7, -1e-17), (-8, 1e131071), (-9, 1e-16383);
    select setseed(0.5);
    insert into binary_copy(id, r, f, n, tz)
      select g, random() * 1e9, tan(g), round((random() - 0.5)::numeric * 10::numeric ^ (g % 23 - 8), g % 11),
        to_timestamp((random() - 0.5) * 1e11) from generate_series(1, 600) g;
    insert into text_copy select *, '-1 mon +2 days -00:00:03', '101', 12.5, 'a<b/>', '{NULL,"\\",""}' from binary_copy)");
  mirror("update binary_copy set id = id + 1000; update text_copy set id = id + 1000");
  mirror("create table keyless as table text_copy; alter table keyless replica identity full");
  mirror("update keyless set id = -id");
  mirror("delete from keyless where id % 2 = 0");
}

TEST_F(PostgresSink, StoresTypesThatTheTargetLacksAsTheirBaseOrAsText) {
  start(R"(create type mood as enum ('calm'); create domain age as int; create type point2 as (x int, y int);
           create table t(m mood primary key, a age, p point2, many mood[]))");
  mirror("insert into t values ('calm', 3, (1, 2), '{calm}')");
  EXPECT_EQ(target->run("select pg_typeof(m), pg_typeof(a) from t"), (Rows{{"text", "integer"}}));
}

TEST_F(PostgresSink, FindsRowsByKeysOfUserTypes) {
  start_alike(R"(create extension citext; create type mood as enum ('calm', 'cross'); create domain temper as mood;
                 create table t(name citext, m mood, v varchar(5), d temper, n int, primary key (name, m, v)))");
  mirror("insert into t values ('Ann', 'calm', 'a', 'calm', 1), ('Bo', 'cross', 'b', null, 2)");
  mirror("update t set name = 'ANN' where n = 1; update t set d = 'cross'; delete from t where n = 2");
}

TEST_F(PostgresSink, KeepsTheOrderOfUpdatesThatMakeRoomForEachOther) {
  start("create table t(id int primary key); create table by_array(id int[] primary key)");
  mirror("insert into t select generate_series(1, 5); insert into by_array select array[id] from t");
  target->run("analyze");  // for so few rows, the planner would rather join in another order
  mirror(R"(do $$ begin for n in reverse 5..1 loop
              update t set id = n + 1 where id = n; update by_array set id = array[n + 1] where id = array[n];
            end loop; end $$)");
}

TEST_F(PostgresSink, WritesIdentityColumnsAndLeavesGeneratedAndExtraOnesAlone) {
  start_alike(R"(create table a(id int generated always as identity primary key, n int,
                                twice int generated always as (2 * n) stored, big text);
                 alter table a alter big set storage external;
                 create table b(code text primary key, serial int generated always as identity, n int))");
  target->run("alter table a add note text");
  mirror("insert into a(n, big) values (1, repeat('x', 9000)), (2, null); insert into b(code) values ('x'), ('y')");
  target->run("update a set note = 'mine'");
  mirror("update a set n = n + 1; update b set n = 1");
  mirror("update a set id = default where n = 2; update b set serial = default where code = 'x'");
  EXPECT_EQ(target->run("select twice, note from a order by id"), (Rows{{"6", "mine"}, {"4", "mine"}}));
}

TEST_F(PostgresSink, ScansATableWithoutAKeyOncePerBatchAndOneWithAKeyNever) {
  start(
      "create table keyed(id int primary key, n int); create table bare(id int, n int); alter table bare replica "
      "identity full");
  // The statements are planned while the tables are tiny, and analyzed as such.
  mirror("insert into keyed values (0, 0); insert into bare values (0, 0)");
  target->run("analyze");
  source.exec(R"(update keyed set n = 1; update bare set n = 1; truncate bare;
                 insert into keyed select g, 0 from generate_series(1, 30000) g; insert into bare table keyed)");
  mirror(
      "update keyed set n = 2; delete from keyed where id % 2 = 0; update bare set n = 2; delete from bare where id % "
      "2 = 0");
  // A session reports its counts as it ends.
  const auto count = [&](const std::string& what, const std::string& table) {
    return std::stol(
        *target->run("select " + what + " from pg_stat_user_tables where relname = '" + table + "'")[0][0]);
  };
  ASSERT_TRUE(wait_until([&] { return count("n_tup_del", "keyed") > 0 && count("n_tup_del", "bare") > 0; }));
  EXPECT_LT(count("seq_tup_read + idx_tup_fetch", "keyed"), 5 * 30000);
  EXPECT_LT(count("seq_scan", "bare"), 20);
}

TEST_F(PostgresSink, FindsRowsByTheKeyOnceATableThatWasAnalyzedEmptyHasGrown) {
  const std::string table = "create table t(tenant int, id bigint, n int, primary key (tenant, id))";
  start(table);
  target->run(table + "; create index by_tenant on t(tenant); create index by_n on t(n, id)");
  target->run("vacuum analyze t");
  options.batch.transactions = 1;
  for (const std::string rows : {"1, 3", "4, 1000"}) {
    source.exec("insert into t select 1, generate_series(" + rows + "), 0");
    source.exec("update t set n = n + 1");
    source.exec("delete from t where id % 3 = 0");
  }
  catch_up();
  EXPECT_EQ(difference(), "");
  const auto entries_read = [&] {
    return std::stoi(*target->run("select sum(idx_tup_read) from pg_stat_user_indexes where relname = 't'")[0][0]);
  };
  ASSERT_TRUE(wait_until([&] { return entries_read() >= 1000; }));
  EXPECT_LT(entries_read(), 5000);
}

TEST_F(PostgresSink, WritesToAPartitionedTarget) {
  target->run(R"(create table t(id int, day int, primary key (id, day)) partition by range (day);
                 create table t1 partition of t for values from (0) to (5); create table t2 partition of t default;
                 create table log(day int) partition by list (day);
                 create table log1 partition of log for values in (1); create table log2 partition of log default)");
  start(
      "create table t(id int primary key, day int); create table log(day int); alter table log replica identity full");
  mirror("insert into t select g, g % 9 from generate_series(1, 500) g; insert into log values (1), (2), (2)");
  mirror("update t set day = 8 - day; delete from t where id > 400; update log set day = 3 - day");
  mirror("truncate t");
}

constexpr const char* keys_and_triggers = R"(
  create table parent(id int primary key);
  create table child(id int primary key, parent int references parent on delete cascade);
  create table audit(id serial primary key, what text);
  create function note() returns trigger language plpgsql as 'begin insert into public.audit(what) values (tg_op); return null; end';
  create trigger note after insert or delete on child for each row execute function note())";

TEST_F(PostgresSink, DoesNotRepeatWhatForeignKeysAndTriggersDidAtTheSource) {
  start_alike(keys_and_triggers);
  mirror("insert into parent values (1), (2); insert into child values (1, 1), (2, 2)");
  mirror("delete from parent where id = 1");
  options.snapshot = SnapshotMode::initial;
  mirror("insert into parent values (3)");
  mirror("truncate parent cascade");
}

TEST_F(PostgresSink, ShowsAReplicaTriggerEveryChangeInSourceOrder) {
  start_alike("create table t(id int primary key, n int); create table other(id int)");
  target->run(R"(create table seen(id serial, what text);
                 create function see() returns trigger language plpgsql as $$ begin
                   insert into public.seen(what) select concat(tg_op, new.n, '/', count(*)) from public.other; return null;
                 end $$;
                 create trigger see after insert or update or delete on t for each row execute function see();
                 alter table t enable replica trigger see)");
  mirror(
      "insert into t values (1, 1); insert into other values (1); update t set n = 2; update t set n = 3; "
      "insert into other values (2); delete from t");
  EXPECT_EQ(target->run("select string_agg(what, ' ' order by id) from seen"),
            Rows{{"INSERT1/0 UPDATE2/1 UPDATE3/1 DELETE/2"}});
}

TEST_F(PostgresSink, NeedsNoPrivilegeUntilThereIsATriggerToTurnOff) {
  start(std::string(keys_and_triggers) +
        "; create table plain(id int primary key); create publication p for table plain");
  target->run(std::string(keys_and_triggers) + R"(; create role modest login; grant all on schema public to modest;
                                                  grant all on all tables in schema public to modest)");
  connect_as(target->uri() + "?user=modest");
  mirror("insert into plain values (1)");
  source.exec("alter publication p add table parent");
  source.exec("insert into parent values (1)");
  EXPECT_THAT(halt(), AllOf(HasSubstr("permission_denied"), HasSubstr("session_replication_role")));
  target->run("drop owned by modest; drop role modest");
}

TEST_F(PostgresSink, NeitherTruncatesNorQuotesAValueThatDoesNotFit) {
  target->run("create table t(id int primary key, a varchar(3), b int)");
  start("create table t(id int primary key, a text, b text)");
  source.exec("insert into t values (1, 'secret')");
  EXPECT_THAT(halt(), AllOf(HasSubstr("22001"), HasSubstr("\"t\""), Not(HasSubstr("secret"))));
  target->run("alter table t alter a type text");
  source.exec("insert into t values (2, '', 'secret')");
  EXPECT_THAT(halt(), AllOf(HasSubstr("22P02"), Not(HasSubstr("secret"))));
}

TEST_F(PostgresSink, WritesIntoTheSourceOnlyWhereItIsNotPublished) {
  start("create table t(id int primary key); create publication p for table t");
  source.exec("insert into t values (1)");
  connect_as(source.conninfo());
  EXPECT_THAT(halt(), HasSubstr("the target is the source database"));
  make_sink = [&](Stream& stream) {
    return make_postgres_sink(stream, {.conninfo = source.conninfo(), .target_of = [](const TableName& table) {
                                         return TableName{"copy", table.name};
                                       }});
  };
  catch_up();
  EXPECT_EQ(source.value("select id from copy.t"), "1");
}

TEST_F(PostgresSink, ReportsAMistakenTargetWithoutItsPassword) {
  start("create table t(id int)");
  options.connect_patience = {};
  for (const auto& [conninfo, complaint] : {
           std::pair{source.conninfo() + " dbname=absent password=secret", "\"absent\" does not exist"},
           std::pair{"host=127.0.0.1 password=secret port=" + std::to_string(free_port()), "the target is down"},
           std::pair{source.conninfo() + " sslmode=maybe password=secret", "invalid sslmode"},
       }) {
    connect_as(conninfo);
    EXPECT_THAT(halt(), AllOf(HasSubstr(complaint), Not(HasSubstr("secret"))));
  }
}

TEST_F(PostgresSink, RefusesAtOnceATargetWhosePasswordWouldPassForSomethingElse) {
  Stream stream(options);
  for (const char* conninfo : {"postgresql://u:secret@[/db", "postgresql://u:a@secret@localhost/db",
                               "postgresql://u:1/secret@localhost/db", "postgres//u:secret@localhost/db"}) {
    EXPECT_THAT([&] { return make_postgres_sink(stream, {.conninfo = conninfo}); },
                testing::ThrowsMessage<Error>(AllOf(HasSubstr("the target's conninfo"), Not(HasSubstr("secret")))));
  }
}

TEST_F(PostgresSink, RefusesNamesThatItWouldCutShort) {
  start("create table a(id int); create table b(id int)");
  source.exec("insert into a values (1); insert into b values (2)");
  std::string prefix(63, 'x');
  make_sink = [&](Stream& stream) {
    return make_postgres_sink(stream, {.conninfo = target->uri(), .target_of = [&](const TableName& table) {
                                         return TableName{.name = prefix + table.name};
                                       }});
  };
  EXPECT_THAT(halt(), AllOf(HasSubstr("schema_conflict"), HasSubstr("63 bytes")));
  prefix.pop_back();
  catch_up();
  EXPECT_EQ(target->run("table " + prefix + 'b'), Rows{{"2"}});
}

TEST(PostgresSinkOutage, WaitsForATargetThatCrashedWithAsynchronousCommit) {
  Cluster server({.settings = {{"synchronous_commit", "off"}, {"wal_writer_delay", "10s"}}});
  Mirroring mirroring(Engine::postgres, server);
  mirroring.start("create table t(id int)");
  mirroring.options.until = Forever{};
  Stream stream(mirroring.options);
  const auto sink = mirroring.make_sink(stream);
  const auto insert = [&] {
    mirroring.source.exec("insert into t values (1)");
    return Lsn::parse(mirroring.source.value("select pg_current_wal_lsn()"));
  };
  const std::jthread runner([&](const std::stop_token& stop) { EXPECT_NO_THROW(stream.run(*sink, stop)); });

  ASSERT_TRUE(stream.wait_for(insert(), patience));
  server.stop(Shutdown::immediate);
  const Lsn position = insert();
  EXPECT_FALSE(stream.wait_for(position, std::chrono::milliseconds(200)));
  server.start();
  ASSERT_TRUE(stream.wait_for(position, patience));
  EXPECT_EQ(mirroring.difference(), "");
}

class SqliteSink : public testing::Test, public Mirroring {
 protected:
  SqliteSink() : Mirroring(Engine::sqlite) {}
};

TEST_F(SqliteSink, StoresValuesWithoutLoss) {
  start(R"(create domain big as bigint; create table t(id big, n numeric, f float8, raw bytea, b bool, s text);
           alter table t replica identity full)");
  source.exec(
      R"(insert into t values (9223372036854775807, 12345678901234567890.1230, 0.1::float8 + 0.2, '\x00ff', true, '007'),
                                      (2, 'NaN', 'NaN', '', false, ''), (3, 1, '-Infinity', null, null, null))");
  catch_up();
  source.exec("update t set id = id - 1");
  catch_up();
  EXPECT_EQ(target->run("select quote(id), quote(n), f = 0.1 + 0.2, quote(raw), quote(b), quote(s) from t order by id"),
            (Rows{{"1", "'NaN'", "0", "X''", "0", "''"},
                  {"2", "'1'", "0", "NULL", "NULL", "NULL"},
                  {"9223372036854775806", "'12345678901234567890.1230'", "1", "X'00FF'", "1", "'007'"}}));
  EXPECT_EQ(target->run("select f, typeof(f) from t where id < 3 order by id"),
            (Rows{{"NaN", "text"}, {"-Inf", "real"}}));
  EXPECT_EQ(std::filesystem::status(target->uri().substr(std::string_view("sqlite:").size())).permissions(),
            std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
}

TEST_F(SqliteSink, RefusesAColumnThatWouldRoundItsValues) {
  target->run("create table T(ID integer primary key, at datetime, price decimal(30, 2))");
  start("create table t(id int primary key, at date, price numeric)");
  source.exec("insert into t values (1, '2030-01-02', 1.10)");
  EXPECT_THAT(halt(), AllOf(HasSubstr("\"price\""), HasSubstr("Declare it TEXT")));
  target->run("alter table t drop price");
  catch_up();
  EXPECT_EQ(difference(), "");
}

TEST_F(SqliteSink, ReportsNamesThatCollideByLetterCase) {
  start(R"(create table item(id int); create table "Item"(id int); create table c(a int, "A" int))");
  source.exec("insert into item values (1)");
  catch_up();
  source.exec(R"(insert into "Item" values (2))");
  EXPECT_THAT(halt(), HasSubstr("public.item and public.Item"));
  source.exec("select pg_drop_replication_slot('s')");
  target->run("delete from spillway_checkpoint");
  source.create_slot("s");
  source.exec("insert into c values (1, 2)");
  EXPECT_THAT(halt(), HasSubstr(R"("a" and "A" differ only in letter case)"));
}

TEST_F(SqliteSink, KeepsTheOrderOfRowsThatItHoldsBack) {
  const std::string tables = "create table a(id int primary key, v text); create table b(id int primary key);";
  target->run(tables + R"(create table bare(own); create table seen(id);
    create trigger see_a after insert on a begin insert into seen values (new.id); end;
    create trigger see_b after insert on b begin insert into seen values (new.id); end)");
  start(tables + "create table bare()");
  source.exec(R"(insert into a select n, repeat('x', (n % 100 / 99) * n * 200) from generate_series(1, 1000) n;
    insert into b values (1001); insert into a values (1002); update a set v = 'new' where id = 1002;
    insert into a values (1003); delete from a where id = 1003; insert into bare select from generate_series(1, 3))");
  catch_up();
  EXPECT_EQ(target->run("select count(*), sum(id = rowid) from seen"), (Rows{{"1003", "1003"}}));
  EXPECT_EQ(target->run("select count(*) from bare"), Rows{{"3"}});
  source.exec("drop table bare");
  EXPECT_EQ(difference(), "");
}

TEST_F(SqliteSink, RunsTheUsersTriggersButNotForeignKeys) {
  const std::string tables = R"(create table parent(id int primary key);
                                create table child(id int primary key, parent int references parent on delete cascade);)";
  target->run(
      tables +
      "create table seen(id); create trigger see after delete on child begin insert into seen values (old.id); end");
  start(tables);
  source.exec("insert into parent values (1); insert into child values (5, 1); delete from parent");
  catch_up();
  EXPECT_EQ(difference(), "");
  EXPECT_EQ(target->run("select id from seen"), Rows{{"5"}});
}

}  // namespace
}  // namespace spillway::test
