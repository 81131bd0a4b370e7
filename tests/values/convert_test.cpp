#include <cmath>
#include <limits>
#include <unordered_set>

#include <gmock/gmock.h>
#include <spillway/spillway.hpp>

#include "values/samples.hpp"

namespace {

enum class Mood : std::uint8_t { sad, happy };

struct Item {
  std::int64_t id;
  std::string name;
};

}  // namespace

template <>
struct spillway::Converter<Mood> {
  static Mood convert(const Value& value) {
    return match_label<Mood>(value, {{"sad", Mood::sad}, {"happy", Mood::happy}});
  }
};

template <>
struct spillway::Converter<Item> {
  static Item convert(const Row& row) { return {row["id"].as<std::int64_t>(), row["name"].as<std::string>()}; }
};

namespace spillway::test {
namespace {

using namespace std::chrono;
using std::optional;
using std::string;
using std::vector;

/// Whether the conversion fails with `reason`, naming the column and keeping the value out.
template <typename T>
testing::AssertionResult refuses(const Value& value, std::string_view reason) {
  try {
    static_cast<void>(value.as<T>());
  } catch (const Error& error) {
    const string& message = error.message();
    const bool leaks = value.has_value() && value.text().size() > 3 && message.find(value.text()) != string::npos;
    if (error.code() == ErrorCode::conversion_failed && !leaks && message.find(reason) != string::npos &&
        message.starts_with("column \"c\" of public.t (type " + value.type().name + ")")) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "it converted";
}

TEST(Convert, IntegersAreRangeChecked) {
  const Sample number("numeric");
  EXPECT_EQ(number("-128").as<std::int8_t>(), -128);
  EXPECT_EQ(number("-9223372036854775808").as<long long>(), INT64_MIN);
  EXPECT_EQ(number("18446744073709551615").as<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(number("-12.000").as<int>(), -12);
  EXPECT_TRUE(refuses<std::int16_t>(number("40000"), "-32768 to 32767"));
  EXPECT_TRUE(refuses<std::int8_t>(number("128"), "range"));
  EXPECT_TRUE(refuses<unsigned>(number("-1"), "range"));
  EXPECT_TRUE(refuses<std::uint64_t>(number("18446744073709551616"), "range"));
  EXPECT_TRUE(refuses<int>(number("12.50"), "fraction"));
  for (const char* text : {"", "NaN", "12x", " 12", "1e3", "-"}) EXPECT_TRUE(refuses<int>(number(text), "integer"));
}

TEST(Convert, Scalars) {
  EXPECT_TRUE(Sample("bool")("t").as<bool>());
  EXPECT_FALSE(Sample("bool")("f").as<bool>());
  EXPECT_TRUE(refuses<bool>(Sample("int4")("1"), "boolean"));

  EXPECT_EQ(Sample("float4")("0.1").as<double>(), double{0.1F});
  EXPECT_EQ(Sample("float8")("5e-324").as<double>(), std::numeric_limits<double>::denorm_min());
  EXPECT_EQ(Sample("float8")("-Infinity").as<float>(), -INFINITY);
  EXPECT_TRUE(std::isnan(Sample("numeric")("NaN").as<double>()));
  EXPECT_TRUE(refuses<float>(Sample("float8")("1e+300"), "too large"));
  EXPECT_TRUE(refuses<double>(Sample("text")("1.5 kg"), "not a number"));

  EXPECT_EQ(Sample("bytea")("\\x00ff").as<Bytes>(), (Bytes{std::byte{0}, std::byte{255}}));
  EXPECT_EQ(Sample("bytea")("\\x7f").as<vector<std::uint8_t>>(), vector<std::uint8_t>{127});
  EXPECT_EQ(Sample("bytea")("\\x").as<Bytes>(), Bytes{});
  EXPECT_TRUE(refuses<Bytes>(Sample("text")("\\x41"), "bytea"));
  for (const char* text : {"\\x4", "\\x4g", "41"}) EXPECT_TRUE(refuses<Bytes>(Sample("bytea")(text), "bytea"));

  EXPECT_EQ(Sample("text")("1/A").as<Lsn>(), Lsn(0x1'0000'000A));
  EXPECT_TRUE(refuses<Lsn>(Sample("text")("secret"), "WAL position"));
  EXPECT_EQ(Sample("jsonb")("{\"a\": 1}").as<Json>().text, "{\"a\": 1}");

  const Sample mood(user_type(Type::Kind::enumeration, "mood"));
  EXPECT_EQ(mood("happy").as<Mood>(), Mood::happy);
  EXPECT_TRUE(refuses<Mood>(mood("secret"), "label"));
}

TEST(Convert, OptionalAbsorbsOnlyNull) {
  const Sample text("text");
  EXPECT_EQ(text("").as<optional<std::string_view>>(), "");
  EXPECT_EQ(text(ValueState::null).as<optional<string>>(), std::nullopt);
  EXPECT_TRUE(refuses<string>(text(ValueState::null), "NULL"));
  EXPECT_TRUE(refuses<Json>(text(ValueState::null), "NULL"));
  EXPECT_TRUE(refuses<vector<int>>(text(ValueState::null), "NULL"));
  EXPECT_TRUE(refuses<optional<string>>(text(ValueState::unchanged), "TOAST"));
  EXPECT_TRUE(refuses<optional<string>>(text(ValueState::not_sent), "replica identity"));
  EXPECT_TRUE(refuses<optional<int>>(text("secret"), "integer"));
}

TEST(Convert, Uuid) {
  const string text = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a01";
  const auto uuid = Sample("uuid")(text).as<Uuid>();
  EXPECT_EQ(uuid.bytes.front(), 0xA0);
  EXPECT_EQ(uuid.to_string(), text);
  EXPECT_TRUE(std::unordered_set{uuid}.contains(Uuid::parse(" A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A01\n")));
  EXPECT_THROW(static_cast<void>(Uuid::parse("a0eebc99")), Error);
  EXPECT_TRUE(refuses<Uuid>(Sample("text")("a0eebc99_9c0b-4ef8-bb6d-6bb9bd380a01"), "UUID"));
}

TEST(Convert, NumericIsExact) {
  const auto price = Sample("numeric")("-12.50").as<Numeric>();
  EXPECT_EQ(price.to_string(), "-12.50");
  EXPECT_EQ(price.scale(), 2U);
  EXPECT_EQ(price.units(1), -125);
  EXPECT_EQ(price.units(4), -125'000);
  EXPECT_EQ(price.units(0), std::nullopt);
  EXPECT_EQ(price, Numeric::parse("-12.5"));
  EXPECT_EQ(Numeric::parse("-92233720368547758.08").units(2), INT64_MIN);
  EXPECT_EQ(Numeric::parse("92233720368547758.08").units(2), std::nullopt);
  EXPECT_EQ(Numeric().units(SIZE_MAX), 0);
  EXPECT_EQ(Numeric::parse("NaN").units(0), std::nullopt);
  EXPECT_TRUE(refuses<Numeric>(Sample("float8")("1e+20"), "decimal"));

  const vector<const char*> ascending{"-Infinity", "-10", "-9.5", "0.00", "0.05", "0.5", "9", "10", "Infinity", "NaN"};
  for (std::size_t a = 0; a < ascending.size(); ++a) {
    for (std::size_t b = 0; b < ascending.size(); ++b) {
      EXPECT_TRUE((Numeric::parse(ascending[a]) <=> Numeric::parse(ascending[b])) == (a <=> b)) << a << ' ' << b;
    }
  }
}

TEST(Convert, TimePointsAreRightOrRefused) {
  const Sample instant("timestamptz");
  const Sample date("date");
  EXPECT_EQ(instant("2024-02-29 01:02:03.5+05:30").as<Timestamp>(), sys_days(2024y / 2 / 28) + 19h + 32min + 3500ms);
  EXPECT_EQ(instant("1969-12-31 23:59:59.5+00").as<sys_seconds>(), sys_seconds(-1s));
  EXPECT_EQ(instant("infinity").as<Timestamp>(), Timestamp::max());
  EXPECT_EQ(date("-infinity").as<sys_days>(), sys_days::min());
  EXPECT_EQ(date("0001-02-29 BC").as<year_month_day>(), 0y / 2 / 29);
  EXPECT_EQ(date("5874897-12-31").as<sys_days>(), sys_days(days(2'145'042'905)));
  EXPECT_EQ(Sample("timestamp")("2000-01-01 12:00:00").as<local_seconds>(), local_days(2000y / 1 / 1) + 12h);

  const Value last = instant("294276-12-31 23:59:59.999999+00");
  EXPECT_EQ(last.as<DateTime>(), (DateTime{sys_days(days(106'762'939)), 24h - 1us}));
  EXPECT_TRUE(refuses<Timestamp>(last, "range"));
  EXPECT_EQ(instant("294247-01-10 04:00:54.775806+00").as<Timestamp>(), Timestamp::max() - 1us);
  EXPECT_TRUE(refuses<Timestamp>(instant("294247-01-10 04:00:54.775807+00"), "range"));
  EXPECT_TRUE(refuses<sys_time<nanoseconds>>(instant("2263-01-01 00:00:00+00"), "range"));
  EXPECT_TRUE(refuses<sys_time<duration<std::int32_t>>>(instant("2039-01-01 00:00:00+00"), "range"));
  EXPECT_TRUE(refuses<year_month_day>(date("32768-01-01"), "sys_days"));
  EXPECT_TRUE(refuses<year_month_day>(date("infinity"), "sys_days"));
  EXPECT_TRUE(refuses<Timestamp>(Sample("timestamp")("2000-01-01 12:00:00"), "local_time"));
  EXPECT_TRUE(refuses<local_seconds>(instant("2000-01-01 12:00:00+00"), "sys_time"));
  for (const char* text : {"", "2023-02-29", "0000-01-01", "2024-1-1", "2024-01-01 25:00:00", "2024-01-01 1",
                           "2024-01-01 00:00:00.0000001", "99999999999999999999-01-01"}) {
    EXPECT_TRUE(refuses<DateTime>(date(text), "not a date")) << text;
  }
}

TEST(Convert, TimesAndIntervals) {
  const Sample interval("interval");
  EXPECT_EQ(Sample("time")("24:00:00").as<microseconds>(), 24h);
  EXPECT_EQ(Sample("time")("01:02:03").as<hh_mm_ss<seconds>>().minutes(), 2min);
  EXPECT_EQ(Sample("timetz")("24:00:00-00:19:32").as<TimeWithOffset>(), (TimeWithOffset{24h, -19min - 32s}));
  EXPECT_EQ(interval("-1 years -2 mons +3 days -00:00:01.5").as<Interval>(), (Interval{-14, 3, -1500ms}));
  EXPECT_EQ(interval("-2562047788:00:54.775808").as<microseconds>(), microseconds::min());
  EXPECT_EQ(interval("infinity").as<Interval>(), Interval::max());
  EXPECT_EQ(interval("-00:00:01.5").as<seconds>(), -2s);
  EXPECT_EQ(interval("00:00:01.5").as<duration<double>>().count(), 1.5);
  EXPECT_TRUE(refuses<nanoseconds>(interval("2562048:00:00"), "range"));
  EXPECT_TRUE(refuses<seconds>(interval("1 day"), "days or months"));
  EXPECT_TRUE(refuses<seconds>(Sample("timetz")("01:00:00+01"), "without a time zone"));
  for (const char* text : {"", "2 weeks", "178956971 years", "2562047788:00:54.775808", "1 day "}) {
    EXPECT_TRUE(refuses<Interval>(interval(text), "not an interval")) << text;
  }
}

TEST(Convert, Arrays) {
  const Sample ints("_int4");
  using Strings = vector<optional<string>>;
  EXPECT_EQ(Sample("_text")(R"({NULL,"NULL","","a\"\\,}",b})").as<Strings>(),
            (Strings{std::nullopt, "NULL", "", "a\"\\,}", "b"}));
  EXPECT_EQ(ints("[0:1][5:6]={{1,2},{3,4}}").as<vector<vector<int>>>(), (vector<vector<int>>{{1, 2}, {3, 4}}));
  EXPECT_EQ(ints("[-1:0][5:5]={{1},{3}}").as<Array<int>>(), (Array<int>{{{2, -1}, {1, 5}}, {1, 3}}));
  EXPECT_EQ(ints("{}").as<Array<int>>(), Array<int>{});
  EXPECT_EQ(Sample("_bool")("{t,f}").as<vector<bool>>(), (vector{true, false}));
  EXPECT_EQ(Sample("_bytea")(R"({"\\x01"})").as<vector<Bytes>>(), vector<Bytes>(1, {std::byte{1}}));
  EXPECT_EQ(Sample(array_of(builtin("text"), ';'))("{(1,1),(0,0);x}").as<Strings>(), (Strings{"(1,1),(0,0)", "x"}));
  EXPECT_EQ(Sample(array_of(builtin("_int4")))(R"({"{1,2}","{}"})").as<vector<vector<int>>>(),
            (vector<vector<int>>{{1, 2}, {}}));
  EXPECT_EQ(Sample(user_type(Type::Kind::scalar, "int2vector", TypeId{22}))("4 5").as<Array<int>>(),
            (Array<int>{{{2, 0}}, {4, 5}}));

  EXPECT_TRUE(refuses<vector<int>>(ints("{1,NULL}"), "NULL"));
  EXPECT_TRUE(refuses<vector<string>>(ints("{{1},{2}}"), "more dimensions"));
  EXPECT_TRUE(refuses<vector<vector<int>>>(ints("{1,2}"), "fewer dimensions"));
  EXPECT_TRUE(refuses<vector<int>>(Sample("text")("{1,2}"), "array type"));
  for (const char* text : {"", "1", "{1", "{1,}", "{1}}", "{\"1}", "{{1},2}", "{1,{2}}", "{{1},{2,3}}", "{{},{}}",
                           "[1:3]={1,2}", "[1:1][1:1]={1}"}) {
    EXPECT_TRUE(refuses<Array<int>>(ints(text), "well-formed")) << text;
  }
}

TEST(Convert, Composites) {
  const TypePtr pair = composite_of({{"n", builtin("int4")}, {"s", builtin("text")}});
  using Pair = std::tuple<optional<int>, string>;
  EXPECT_EQ(Sample(pair)(R"((,"a ""b"" \\"))").as<Pair>(), Pair(std::nullopt, "a \"b\" \\"));
  EXPECT_EQ(Sample(array_of(pair))(R"x({"(1,\"\")"})x").as<vector<Pair>>(), vector{Pair(1, "")});
  EXPECT_EQ(Sample(composite_of({}))("()").as<Composite>().size(), 0U);

  const Sample sample(pair);
  const auto fields = sample("(7,x)").as<Composite>();
  EXPECT_EQ(fields["n"].as<int>(), 7);
  EXPECT_EQ(fields[1].text(), "x");
  EXPECT_EQ(fields.find("s")->text(), "x");
  EXPECT_FALSE(fields.find("missing"));
  const auto lists_the_fields = testing::ThrowsMessage<Error>(
      testing::AllOf(testing::StartsWith("invalid_argument"), testing::EndsWith("it has: n, s")));
  EXPECT_THAT([&] { return fields["missing"]; }, lists_the_fields);
  EXPECT_THAT([&] { return fields[2]; }, lists_the_fields);

  EXPECT_TRUE(refuses<std::tuple<int>>(sample("(7,x)"), "the tuple has 1"));
  EXPECT_TRUE(refuses<Composite>(Sample("text")("(7,x)"), "composite type"));
  for (const char* text : {"(7)", "(7,x,y)", "(7,x", "7,x)", "(7,\"x)"}) {
    EXPECT_TRUE(refuses<Composite>(sample(text), "only text()")) << text;
  }
}

TEST(Convert, RowsAndHandles) {
  const Column id{"id", TypeId::int8, -1, true};
  const Column name{"name", TypeId::text};
  const Relation before(RelationId{1}, "public", "t", ReplicaIdentity::primary_key, {id, name});
  const Relation after(RelationId{1}, "public", "t", ReplicaIdentity::primary_key, {name, id});
  const Cell cells[] = {{"1", ValueState::present}, {"2", ValueState::present}};
  const Row row(before, cells, before.all_indexes());
  const Row reordered(after, cells, after.all_indexes());
  const Row key(after, cells, after.key_indexes());

  EXPECT_EQ((row.as<std::tuple<int, std::string_view>>()), std::tuple(1, "2"));
  EXPECT_EQ(key.as<std::tuple<int>>(), std::tuple(2));
  EXPECT_THROW(static_cast<void>(row.as<std::tuple<int>>()), Error);
  EXPECT_EQ(reordered.as<Item>().name, "1");
  EXPECT_FALSE(key.find("name"));

  ColumnHandle handle("id");
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(row[handle].as<int>(), 1);
    EXPECT_EQ(reordered[handle].as<int>(), 2);
    EXPECT_EQ(key[handle].as<int>(), 2);
  }
  handle = ColumnHandle("name");
  EXPECT_EQ(reordered[handle].as<int>(), 1);
  EXPECT_THROW(static_cast<void>(key[handle]), Error);
  EXPECT_THROW(static_cast<void>(row[ColumnHandle("missing")]), Error);
}

}  // namespace
}  // namespace spillway::test
