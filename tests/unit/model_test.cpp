// Input as people type it, and the small calculations that need no stream.

#include <fmt/format.h>
#include <spillway/options.hpp>
#include <spillway/schema_change.hpp>
#include <spillway/stats.hpp>

#include "model/text.hpp"
#include "source/conninfo.hpp"
#include "source/pacer.hpp"
#include "unit/failures.hpp"

namespace spillway::test {
namespace {

using namespace std::literals;
using source::Link;
using source::Pacer;

TEST(Size, IsReadAsPeopleWriteIt) {
  const std::vector<std::pair<std::string_view, std::uint64_t>> cases{
      {"0", 0},          {"4096", 4096},        {"4096 bytes", 4096},   {"12B", 12},      {"64kB", 64 * KiB},
      {"64k", 64 * KiB}, {"8MiB", 8 * MiB},     {" 8 mb\r\n", 8 * MiB}, {"8Mi", 8 * MiB}, {"1GB", GiB},
      {".5G", GiB / 2},  {"1.5g", 3 * GiB / 2}, {"2TB", 2048 * GiB},    {"010", 10},
  };
  for (const auto& [text, bytes] : cases) EXPECT_EQ(parse_size(text), bytes) << text;
}

TEST(Size, IsRefusedWhereItIsUnclear) {
  for (const std::string_view text :
       {""sv, "MB"sv, "-1"sv, "1,024"sv, "1,5GB"sv, "1.024"sv, "1 024"sv, "1e6"sv, "0x10"sv, "8 megs"sv, "8MB 2"sv,
        "nan"sv, "inf"sv, "99999999999TB"sv, "8\0MB"sv}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, [&] { static_cast<void>(parse_size(text)); })) << text;
  }
}

TEST(Size, IsWrittenForPeople) {
  EXPECT_EQ(format_size(0), "0 B");
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(64 * MiB), "64 MiB");
  EXPECT_EQ(format_size(3 * GiB / 2), "1.5 GiB");
  EXPECT_EQ(format_size(2048 * KiB * GiB), "2048 TiB");
}

TEST(Position, IsReadAndWrittenAsPostgresDoes) {
  EXPECT_EQ(Lsn::parse("16/B374D848"), Lsn(0x16'B374'D848));
  EXPECT_EQ(Lsn::parse(" 16/b374d848\r\n").to_string(), "16/B374D848");
  EXPECT_EQ(Lsn::parse("0/0000A0").to_string(), "0/A0");
  EXPECT_EQ(Lsn::parse("FFFFFFFF/FFFFFFFF").value(), ~std::uint64_t{0});
  EXPECT_TRUE(std::holds_alternative<Now>(parse_until(" NOW\n")));
  EXPECT_EQ(std::get<Lsn>(parse_until("a/b ")), Lsn(0xA'0000'000B));
  for (const char* text : {"", "16", "/", "1/", "/1", "1/2/3", "G/1", "-1/1", "0x1/1", "1/100000000", "tomorrow"}) {
    EXPECT_TRUE(fails_with(
        ErrorCode::invalid_argument, [&] { static_cast<void>(Lsn::parse(text)); }, "16/B374D848"))
        << text;
    EXPECT_TRUE(fails_with(
        ErrorCode::invalid_argument, [&] { static_cast<void>(parse_until(text)); }, "now"))
        << text;
  }
}

TEST(Conninfo, TakesWhatPsqlTakes) {
  const source::Parameters full{{"host", "db"}, {"user", "me"}, {"password", "a b@/"}, {"dbname", "shop"}};
  const std::vector<std::pair<std::string_view, source::Parameters>> cases{
      {"", {}},
      {"shop\n", {{"dbname", "shop"}}},
      {" host = db\tuser=me password='a b@/'\r\ndbname=shop ", full},
      {"postgresql://me:a%20b%40%2F@db/shop\r\n", full},
      {" postgres://db/shop?user=me&password=a%20b%40/", full},
      {"postgresql://a:1,b:2/?user=me@corp", {{"host", "a,b"}, {"port", "1,2"}, {"user", "me@corp"}}},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_conninfo(text), expected) << text;
}

TEST(Conninfo, IsRefusedWithoutRepeatingAPassword) {
  for (const char* text : {
           "host=db password=my hunter2",
           "host=db password='hunter2",
           "host=db PASSWORD hunter2",
           "Host=db;Username=me;Pwd=my hunter2",
           "host=db pwd=my hunter2",
           "me:hunter2@db/shop",
           "jdbc:postgresql://db/shop?password=hunter2",
           "postgresql+psycopg://me:hunter2@db/shop",
           "postgresql://me:my@hunter2@db/shop",
           "postgresql://me:hunter2/x@db/shop",
           "postgresql://me:hunter2/x==@db/shop",
           "postgresql://me:hunter2%zz@db/shop",
           "postgresql://me:hunter2@[::1/shop",
           "postgresql://db/shop?password=my&hunter2",
       }) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_option, [&] { static_cast<void>(parse_conninfo(text)); })) << text;
  }
  EXPECT_TRUE(fails_with(
      ErrorCode::invalid_option, [] { static_cast<void>(parse_conninfo("hots=db")); }, "hots"));
}

std::chrono::microseconds pause_after(Pacer& pacer, int messages, std::size_t size, std::chrono::microseconds lag) {
  for (int i = 0; i < messages; ++i) pacer.on_message(size);
  return pacer.pause(lag);
}

TEST(Pacing, NeverDelaysAStreamThatHasCaughtUp) {
  for (const Link link : {Link::near, Link::unix_socket}) {
    Pacer pacer(link);
    EXPECT_GT(pause_after(pacer, 5000, 100, 10s), 0us) << "while behind";
    EXPECT_EQ(pacer.pause(10s), 0us) << "with nothing read since the last pause";
    EXPECT_EQ(pause_after(pacer, 5000, 100, 2ms), 0us) << "busy, but up to date";
    EXPECT_EQ(pause_after(pacer, 5000, 100, -1s), 0us) << "after the clock was set back";
    for (int i = 0; i < 1000; ++i) {
      pacer.on_keepalive();
      ASSERT_EQ(pause_after(pacer, 3, 100, 1h), 0us) << "a trickle with old commit times, as from an origin";
    }
  }
}

TEST(Pacing, PausesBrieflyAndOnlyWhereItHelps) {
  Pacer local(Link::unix_socket);
  EXPECT_LE(pause_after(local, 5000, 100, 10s), 200us);
  EXPECT_EQ(pause_after(local, 500, KiB, 10s), 0us) << "messages that would soon fill the socket";
  EXPECT_EQ(pause_after(local, 10, MiB, 10s), 0us) << "messages that it cannot hold";

  Pacer distant(Link::distant);
  EXPECT_EQ(pause_after(distant, 5000, 100, 10s), 0us);

  Pacer fresh(Link::near);
  fresh.on_message(21);
  EXPECT_LE(pause_after(fresh, 1, 100 * KiB, 10s), 1ms) << "the very first large message";

  Pacer near(Link::near);
  EXPECT_LE(pause_after(near, 10, MiB, 10s), 1ms) << "large messages";
  for (int i = 0; i < 20; ++i) static_cast<void>(pause_after(near, 10, MiB, 10s));
  EXPECT_LT(pause_after(near, 10, MiB, 10s), 100us) << "large messages that come fast";
  for (int i = 0; i < 50; ++i) ASSERT_LE(pause_after(near, 500, 100, 10s), 20ms);
  const auto longest = pause_after(near, 500, 100, 10s);
  EXPECT_LT(pause_after(near, 10'000, KiB, 10s), longest) << "after a burst that may have stopped the server";
}

std::string show(const SchemaChange& change) {
  std::string text;
  for (const Column& column : change.added) text += " +" + column.name;
  for (const Column& column : change.dropped) text += " -" + column.name;
  for (const SchemaChange::Retyped& column : change.retyped) text += " ~" + column.after.name;
  if (change.renamed) text += " renamed";
  if (change.reordered) text += " reordered";
  if (change.identity_changed) text += " identity";
  if (change.key_changed) text += " key";
  return std::string(model::trim(text));
}

TEST(SchemaChanges, NameEachDifference) {
  const Column id{"id", TypeId::int4, -1, true};
  const Column note{"note", TypeId::varchar, 14};
  const auto table = [](std::vector<Column> columns, const char* schema = "public", const char* name = "t",
                        ReplicaIdentity identity = ReplicaIdentity::primary_key) {
    return std::make_shared<Relation>(RelationId{1}, schema, name, identity, std::move(columns));
  };
  const auto before = table({id, note});
  const std::vector<std::pair<std::shared_ptr<Relation>, std::string>> cases{
      {table({id, note}), ""},
      {table({id, {"new", TypeId::text}, note}), "+new"},
      {table({id}), "-note"},
      {table({note}), "-id key"},
      {table({id, {"Note", TypeId::varchar, 14}}), "+Note -note"},
      {table({id, note, {"part", TypeId::int4, -1, true}}), "+part key"},
      {table({{"id", TypeId::int8, -1, true}, {"note", TypeId::varchar, 24}}), "~id ~note"},
      {table({id, {"note", TypeId::varchar, 14, true}}), "key"},
      {table({note, id}), "reordered"},
      {table({id, note}, "archive"), "renamed"},
      {table({id, note}, "public", "u"), "renamed"},
      {table({id, note}, "public", "t", ReplicaIdentity::index), "identity"},
  };
  for (const auto& [after, expected] : cases) {
    EXPECT_EQ(show(SchemaChange::between(*before, *after)), expected);
    EXPECT_EQ(same_layout(*before, *after), expected.empty()) << expected;
  }
}

TEST(Prometheus, DeclaresEachMetricOnceAndGivesASampleForEachStream) {
  const std::vector<Stats> streams{
      {.slot = "a", .state = StreamState::paused, .durable = Lsn(1ULL << 40), .lag_time = 1500ms, .flushes = 3},
      {.slot = "b"}};
  const std::string text = to_prometheus(streams);
  for (const char* line : {
           R"(spillway_state{slot="a",state="paused"} 1)",
           R"(spillway_state{slot="b",state="paused"} 0)",
           R"(spillway_durable_lsn{slot="a"} 1099511627776)",
           R"(spillway_lag_seconds{slot="a"} 1.5)",
           R"(spillway_flushes_total{slot="a"} 3)",
           R"(spillway_flushes_total{slot="b"} 0)",
           "# TYPE spillway_flushes_total counter",
           "# TYPE spillway_resident_bytes gauge",
       }) {
    EXPECT_NE(text.find(fmt::format("\n{}\n", line)), std::string::npos) << line;
  }

  ASSERT_TRUE(text.ends_with('\n'));
  std::set<std::string_view> declared;
  std::string_view metric;
  for (const std::string_view line : model::split(model::trim(text), '\n')) {
    if (line.starts_with("# TYPE ")) {
      metric = model::split(line, ' ').at(2);
      EXPECT_TRUE(declared.insert(metric).second) << line;
    } else if (!line.starts_with("# HELP ")) {
      EXPECT_TRUE(line.starts_with(fmt::format("{}{{slot=\"", metric))) << line;
    }
  }
}

}  // namespace
}  // namespace spillway::test
