// Conversions and JSON against the server's own answers, on values that it generates from a seed and streams to us.

#include <bit>
#include <functional>

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <spillway/spillway.hpp>

#include "support/database.hpp"

namespace spillway::test {
namespace {

using std::optional;
using std::string;
using std::vector;

constexpr int rows_per_case = 200;

const char* const generators = R"sql(
  set timezone = 'UTC';
  select setseed(0.25);
  create function pick(variadic anycompatiblearray) returns anycompatible language sql
    as 'select $1[1 + floor(random() * cardinality($1))]';
  create function among(low numeric, high numeric) returns int8 language sql
    as 'select (low + floor(random()::numeric * (high - low + 1)))::int8';
  create function up_to_digits(digits int) returns numeric language sql
    as 'select trunc((random()::numeric - 0.5) * 2 * 10::numeric ^ among(0, digits))';
  create function some_text() returns text language sql as $$
    select pick(null, '', 'NULL', string_agg(pick('"', '\', ',', ';', '{', '}', '(', ')', ' ', E'\n', E'\t', E'\x01',
                                                  '=>', 'é', '😀', 'plain words'), ''), 'x', md5(random()::text))
    from generate_series(0, among(0, 9)) $$;
  create function some_time() returns interval language sql
    as $$ select among(0, 86399) * interval '1 s' + pick(0, 500000, among(0, 999999)) * interval '1 us' $$;
  create function some_timestamp() returns timestamp language sql as $$
    select date '1970-01-01' + pick(among(-2440588, 106762939), among(-720000, -719000), among(-999, 30000))::int
           + some_time() $$;
  create function some_float() returns float8 language sql
    as $$ select pick('NaN', 'Infinity', '-Infinity', '-0', (random() - 0.5) * 10 ^ among(-30, 30), random()) $$;

  create type mood as enum ('sad', 'so "so"', 'NULL');
  create domain positive as int check (value > 0);
  create domain very_positive as positive;
  create domain ints as int[];
  create type nothing as ();
  create type single as (only_one text);
  create type leaf as (gone int, n very_positive, "a ""b" text, m mood, at timestamptz, doc json, list text[]);
  alter type leaf drop attribute gone;
  create domain checked_leaf as leaf;
  create type tree as (first checked_leaf, rest leaf[], shapes box[], ok bool);
  create function some_leaf() returns leaf language sql as $$
    select row(pick(null, 7), some_text(), pick(null::mood, 'so "so"', 'NULL'), some_timestamp(), to_json(some_text()),
               array[some_text(), some_text()])::leaf $$;
  create function some_array() returns text[] language plpgsql as $$
    declare
      a text[] := array_fill(null::text, array[among(1, 3), among(1, 2), among(1, 3)]::int[],
                             array[pick(1, -2), pick(1, 0), pick(1, 2000000000)]);
    begin
      for i in array_lower(a, 1)..array_upper(a, 1) loop for j in array_lower(a, 2)..array_upper(a, 2) loop
        for k in array_lower(a, 3)..array_upper(a, 3) loop a[i][j][k] := some_text(); end loop;
      end loop; end loop;
      return a;
    end $$;
)sql";

struct Case {
  string type;
  string generator;  ///< An SQL expression for a random value.
  string expected;   ///< An SQL expression of that value, `v`.
  std::function<string(const Value&)> actual;
};

class ServerValues : public testing::Test {
 protected:
  ServerValues() { db.exec("create publication p for all tables"); }

  void stream(const std::function<void(const Change&)>& visit) {
    Stream({.conninfo = db.conninfo(), .slot = "s", .publications = {"p"}, .until = Now{}}).run([&](Transaction& txn) {
      for (const Change& change : txn) visit(change);
    });
  }

  /// The JSON of each new row since the last call.
  vector<string> streamed_json() {
    vector<string> rows;
    stream([&](const Change& change) {
      if (change.has_after()) rows.push_back(to_json(change.after()));
    });
    return rows;
  }

  void expect_agreement(const vector<Case>& cases) {
    db.exec(generators);
    db.create_slot("s");
    for (std::size_t n = 0; n < cases.size(); ++n) {
      db.exec(
          fmt::format("create table t{0} (v {1}, expected text, n int);"
                      "with made as materialized (select ({2})::{1} v from generate_series(1, {4}))"
                      "insert into t{0} select v, {3}, {0} from made",
                      n, cases[n].type, cases[n].generator, cases[n].expected, rows_per_case));
    }
    std::size_t rows = 0;
    stream([&](const Change& change) {
      const auto [value, expected, n] = std::tuple(change.after()[0], change.after()[1], change.after()[2]);
      const Case& known = cases.at(n.as<std::size_t>());
      ++rows;
      if (HasFailure()) return;
      EXPECT_EQ(value.is_null() ? "null" : known.actual(value), expected.as<optional<string>>().value_or("null"))
          << known.type << ' ' << value.as<optional<string>>().value_or("NULL");
    });
    EXPECT_EQ(rows, cases.size() * rows_per_case);
  }

  Database db;
};

TEST_F(ServerValues, JsonEqualsToJson) {
  const std::pair<const char*, const char*> values[] = {
      {"bool", "pick(true, false, null)"},
      {"int2", "up_to_digits(4)"},
      {"int8", "pick(up_to_digits(18), -9223372036854775808)"},
      {"oid", "among(0, 4294967295)"},
      {"float4", "some_float()"},
      {"float8", "some_float()"},
      {"numeric", "pick(up_to_digits(400) / 7, up_to_digits(5) * 1e-30, 'NaN', '-Infinity')"},
      {"money", "up_to_digits(9)"},
      {"text", "some_text()"},
      {"char(5)", "some_text()"},
      {"\"char\"", "pick('a', '\"', '')"},
      {"bytea", "convert_to(some_text(), 'UTF8')"},
      {"date", "pick(some_timestamp()::date, '5874897-12-31', 'infinity')"},
      {"timestamp", "pick(some_timestamp(), '-infinity')"},
      {"timestamptz", "pick(some_timestamp(), 'infinity')"},
      {"timetz", "some_time()::time"},
      {"interval", "some_time() - among(-40, 40) * interval '1 mon 1 day'"},
      {"json", R"(E' {"a":\n[1e400, -0.0, true, {}], "a" :\t' || coalesce(to_json(some_text())::text, 'null') || '}')"},
      {"jsonb", "to_jsonb(some_leaf())"},
      {"tstzrange", "tstzrange(some_timestamp(), null)"},
      {"point", "point(random(), 1)"},
      {"int2vector", "pick('', '1', '1 -2 3')"},
      {"oidvector[]", "array[pick('', '1 2')::oidvector]::text"},
      {"text[]", "pick(some_array()::text, '{}', array[some_text()]::text)"},
      {"float8[]", "array[some_float(), null]"},
      {"timestamptz[]", "array[some_timestamp(), 'infinity']"},
      {"jsonb[]", "array[to_jsonb(some_text()), 'null', '[1, {}]']"},
      {"box[]", "array[box(point(random(), 0), point(2, 3)), null, '(1,1),(0,0)']"},
      {"mood[]", "array[pick('sad'::mood, 'so \"so\"', 'NULL', null)]"},
      {"very_positive", "among(1, 99)"},
      {"ints[]", R"('{"{1,2}","{{3},{NULL}}",NULL,"{}"}')"},
      {"nothing", "row()"},
      {"single", "row(some_text())"},
      {"tree[]", "array[row(some_leaf(), array[some_leaf(), null], '{(1,1),(0,0);(2,2),(0,0)}', true)::tree, null]"},
  };
  vector<Case> cases;
  for (const auto& [type, generator] : values) {
    cases.push_back({type, generator, R"(translate(to_json(v)::text, E'\n\t', '  '))",
                     [](const Value& value) { return to_json(value); }});
  }
  expect_agreement(cases);
}

template <typename Range>
string hex(const Range& bytes) {
  string text;
  for (const auto byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

string hex_or_dash(const optional<string>& text) { return text ? hex(*text) : "-"; }

string describe_date_time(const Value& value) {
  const auto exact = value.as<DateTime>();
  return fmt::format("{} {}", exact.day.time_since_epoch().count(), exact.time_of_day.count());
}

string describe_array(const Value& value) {
  const auto array = value.as<Array<optional<string>>>();
  string text;
  for (const auto& [size, lower] : array.dimensions) text += fmt::format("[{}:{}]", lower, lower + int(size) - 1);
  vector<optional<string>> flattened;
  for (const auto& plane : value.as<vector<vector<vector<optional<string>>>>>()) {
    for (const auto& line : plane) flattened.insert(flattened.end(), line.begin(), line.end());
  }
  EXPECT_EQ(flattened, array.elements);
  for (const auto& element : array.elements) text += hex_or_dash(element) + ';';
  return text;
}

TEST_F(ServerValues, ConversionsAgree) {
  using namespace std::chrono;
  const string day_and_time = "concat_ws(' ', v::date - '1970-01-01', (extract(epoch from v::time) * 1e6)::int8)";
  const auto hex_of = [](const string& text) {
    return "coalesce(encode(convert_to(" + text + ", 'UTF8'), 'hex'), '-')";
  };
  expect_agreement({
      {"int8", "up_to_digits(18)", "to_hex(v)",
       [](const Value& v) { return fmt::format("{:x}", static_cast<std::uint64_t>(v.as<std::int64_t>())); }},
      {"float8", "(random() - 0.5) * 10 ^ among(-300, 300) / pick(1, 1e15)", "encode(float8send(v), 'hex')",
       [](const Value& v) { return fmt::format("{:016x}", std::bit_cast<std::uint64_t>(v.as<double>())); }},
      {"float4", "(random() - 0.5) * 10 ^ among(-38, 38)", "encode(float8send(v::float8), 'hex')",
       [](const Value& v) { return fmt::format("{:016x}", std::bit_cast<std::uint64_t>(v.as<double>())); }},
      {"numeric", "up_to_digits(21) * pick(1, 0.01, 0.0010, 0.0001)",
       "concat_ws(' ', scale(v), v < 12.5, case when v * 1000 = trunc(v * 1000) and abs(v * 1000) < 2::numeric ^ 63 "
       "then (v * 1000)::int8 else -1 end)",
       [](const Value& v) {
         const auto n = v.as<Numeric>();
         return fmt::format("{} {} {}", n.scale(), n < Numeric::parse("12.5") ? 't' : 'f', n.units(3).value_or(-1));
       }},
      {"bytea", "sha256(random()::text::bytea)", "encode(v, 'hex')", [](const Value& v) { return hex(v.as<Bytes>()); }},
      {"uuid", "md5(random()::text)", "encode(uuid_send(v), 'hex')",
       [](const Value& v) { return hex(v.as<Uuid>().bytes); }},
      {"date", "date '1970-01-01' + pick(among(-2440588, 2145042905), among(-900000, 90000))::int", "v - '1970-01-01'",
       [](const Value& v) { return std::to_string(v.as<sys_days>().time_since_epoch().count()); }},
      {"timestamp", "some_timestamp()", day_and_time, describe_date_time},
      {"timestamptz", "some_timestamp()", day_and_time, describe_date_time},
      {"timestamptz", "least(some_timestamp(), '294000-01-01')", "(extract(epoch from v) * 1e6)::int8",
       [](const Value& v) { return std::to_string(v.as<Timestamp>().time_since_epoch().count()); }},
      {"time", "pick(some_time()::time, '24:00')", "(extract(epoch from v) * 1e6)::int8",
       [](const Value& v) { return std::to_string(v.as<microseconds>().count()); }},
      {"timetz", "some_time()::time || pick('+00', '-03:30', '+15:59:59', '-00:00:01')",
       "concat_ws(' ', (extract(epoch from v::time) * 1e6)::int8, extract(timezone from v))",
       [](const Value& v) {
         const auto time = v.as<TimeWithOffset>();
         return fmt::format("{} {}", time.time_of_day.count(), time.utc_offset.count());
       }},
      {"interval",
       "make_interval(months => up_to_digits(9)::int, days => up_to_digits(9)::int, hours => up_to_digits(9)::int) "
       "* pick(1, 0) + some_time() * pick(1, 0, -1)",
       "concat_ws(' ', extract(year from v) * 12 + extract(month from v), extract(day from v), "
       "(extract(hour from v) * 60 + extract(minute from v)) * 60000000 + extract(microseconds from v))",
       [](const Value& v) {
         const auto interval = v.as<Interval>();
         return fmt::format("{} {} {}", interval.months, interval.days, interval.time.count());
       }},
      {"very_positive", "among(1, 99)", "v", [](const Value& v) { return std::to_string(v.as<int>()); }},
      {"box[]", "array[box(point(random(), 0), point(2, 3)), '(1,1),(0,0)']", "v[1]",
       [](const Value& v) { return v.as<vector<string>>().at(0); }},
      {"text[]", "some_array()",
       "array_dims(v) || (select string_agg(" + hex_of("e") + " || ';', '') from unnest(v) e)", describe_array},
      {"tree", "row(null, array[some_leaf()], null, true)", hex_of("(v).rest[1].list[2]"),
       [](const Value& v) {
         using Leaf = std::tuple<optional<int>, optional<string>, optional<string>, DateTime, optional<Json>,
                                 vector<optional<string>>>;
         return hex_or_dash(std::get<5>(v.as<Composite>()["rest"].as<vector<Leaf>>().at(0)).at(1));
       }},
  });
}

TEST_F(ServerValues, HstoreIsAnObject) {
  db.exec("create extension hstore; create table t (v hstore, list hstore[])");
  db.create_slot("s");
  db.exec(R"(insert into t values ('"a\"" => "1", b => NULL, c => "NULL"', array['k => v', '']::hstore[]))");
  const auto rows = streamed_json();
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_TRUE(db.holds("select $1::jsonb = to_jsonb(t) from t", {rows[0]})) << rows[0];
}

TEST_F(ServerValues, TypesChangedWhileStoppedGiveText) {
  db.exec(
      "create type grown as (a int); create type swapped as (a text); create type dropped as (a int);"
      "create type color as enum ('red'); create domain amount as int;"
      "create table t (g grown, s swapped, d dropped[], c color, n amount)");
  db.create_slot("s");
  db.exec("insert into t values (row(1), row('x'), array[row(2)::dropped], 'red', 3)");
  db.exec(
      "alter type grown add attribute b int; alter type swapped drop attribute a, add attribute z int;"
      "drop type dropped, color cascade; drop domain amount cascade");
  db.exec("insert into t values (row(1, 2), row(4))");
  EXPECT_EQ(streamed_json(), (vector<string>{R"x({"g":"(1)","s":"(x)","d":"{(2)}","c":"red","n":3})x",
                                             R"({"g":{"a":1,"b":2},"s":{"z":4}})"}));
}

TEST_F(ServerValues, TypesChangedWhileRunningAreFollowed) {
  db.exec(
      "create type mood as enum ('sad'); create type inner_part as (a int);"
      "create type outer_part as (parts inner_part[], m mood); create table t (v outer_part)");
  db.create_slot("s");
  const vector<std::pair<string, string>> steps{
      {"", "row(array[row(1)::inner_part], 'sad')"},
      {"alter type mood add value 'glad'", "row(array[row(2)::inner_part], 'glad')"},
      {"alter type inner_part add attribute b bool", "row(array[row(3, true)::inner_part], 'sad')"},
      {"alter type inner_part rename attribute a to z", "row(array[row(4, true)::inner_part], 'sad')"},
      {"alter type inner_part drop attribute b, add attribute c text", "row(array[row(5, 't')::inner_part], 'sad')"},
      {"drop type mood cascade", "row(array[row(6, 'x')::inner_part])"},
  };
  vector<string> expected;
  vector<string> actual;
  const auto take_step = [&] {
    const auto& [alteration, value] = steps[expected.size()];
    if (!alteration.empty()) db.exec(alteration);
    expected.push_back(db.value("insert into t values (" + value + ") returning to_json(t)"));
  };

  take_step();
  Stream running({.conninfo = db.conninfo(), .slot = "s", .publications = {"p"}});
  running.run([&](Transaction& txn) {
    for (const Change& change : txn) {
      if (!change.has_after()) continue;
      actual.push_back(to_json(change.after()));
      actual.size() == steps.size() ? running.stop() : take_step();
    }
  });
  EXPECT_EQ(actual, expected);
}

}  // namespace
}  // namespace spillway::test
