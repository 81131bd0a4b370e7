#include <gtest/gtest.h>
#include <spillway/error.hpp>
#include <spillway/json.hpp>

#include "values/samples.hpp"

namespace spillway::test {
namespace {

std::string json_string(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

TEST(JsonString, EscapesAtEveryPositionOfAWord) {
  const std::pair<std::string, std::string> cases[] = {
      {"\"", "\\\""},          {"\\", "\\\\"},     {"\n", "\\n"},          {{'\0'}, "\\u0000"},
      {"\x1f", "\\u001f"},     {"\x7f", "\x7f"},   {"é😀", "é😀"},           {"\xe9", "�"},
      {"\xed\xa0\x80", "���"}, {"\xc0\xaf", "��"}, {"é\xf0\x9fé", "é��é"}, {"\xf4\x90\x80\x80", "����"},
  };
  for (const auto& [raw, escaped] : cases) {
    for (std::size_t before = 0; before < 20; ++before) {
      for (std::size_t after = 0; after < 20; ++after) {
        const auto padded = [&](const std::string& text) {
          return std::string(before, 'a').append(text).append(after, ' ');
        };
        ASSERT_EQ(json_string(padded(raw)), '"' + padded(escaped) + '"');
      }
    }
  }
  EXPECT_EQ(json_string(std::string(100'000, '\x01')).size(), 600'002U);
}

TEST(JsonValue, TextThatItsTypeDoesNotDescribeIsAString) {
  const auto field_of = [](std::string_view type) { return composite_of({{"a", builtin(type)}}); };
  const std::pair<TypePtr, std::string_view> cases[] = {
      {user_type(Type::Kind::unknown, ""), "{1,2}"},
      {field_of("int4"), "(1,2)"},
      {composite_of({{"a", builtin("int4")}, {"b", builtin("int4")}}), "(1)"},
      {field_of("int4"), "(1.5)"},
      {field_of("int4"), "(007)"},
      {field_of("numeric"), "(0x10)"},
      {field_of("bool"), "(1)"},
      {field_of("json"), "(word)"},
      {field_of("json"), "([1)"},
      {field_of("_int4"), "(5)"},
      {field_of("timestamptz"), "(\"2024-01-01 00:00:00\")"},
      {array_of(field_of("int4")), "{(1),(x)}"},
      {builtin("json"), R"(1,"injected":2)"},
      {builtin("json"), R"({"a":1,})"},
      {builtin("json"), "\"\\x\""},
      {builtin("timestamp"), "2024-\"1-01 00:00:00"},
      {builtin("int4"), ""},
  };
  for (const auto& [type, text] : cases) EXPECT_EQ(to_json(Sample(type)(text)), json_string(text));
}

TEST(JsonValue, DocumentsStayOnOneLineInUtf8) {
  const Sample json("json");
  EXPECT_EQ(to_json(json("{\r\n\t\"caf\xe9\": [1e999, \"\\ud800\\n\"]}")), "{   \"caf�\": [1e999, \"\\ud800\\n\"]}");
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_TRUE(to_json(json(deep)) == deep);
  EXPECT_EQ(to_json(json("[1]"), JsonValues::text), "\"[1]\"");
  EXPECT_EQ(to_json(json(ValueState::null)), "null");
  EXPECT_THROW(static_cast<void>(to_json(json(ValueState::unchanged))), Error);
}

class HeaderOnly final : public Transaction {
 public:
  explicit HeaderOnly(const Header& header) : Transaction(header) {}
  Ack defer() override { throw std::logic_error("not deferrable"); }

 private:
  const Change* next() override { return nullptr; }
};

std::shared_ptr<const Relation> table(std::string name, std::vector<Column> columns, RelationId id = RelationId{1}) {
  return std::make_shared<const Relation>(id, "public", std::move(name), ReplicaIdentity::primary_key,
                                          std::move(columns));
}

class JsonEvents : public testing::Test {
 protected:
  /// What the change adds to a buffer that is in use.
  std::string encode(JsonEncoder& encoder, Change::Parts parts) {
    parts.id = {Lsn(16), 3};
    std::string out = "kept,";
    const bool wrote = encoder.append_change(out, transaction, Change(parts));
    EXPECT_TRUE(out.starts_with("kept,"));
    EXPECT_EQ(wrote, out != "kept,");
    return out.substr(5);
  }

  static std::string envelope(const std::string& start, const std::string& name, char op) {
    return start + R"(,"source":{"connector":"postgresql",)" + name +
           R"(,"txId":741,"lsn":16,"ordinal":3,"origin":"east","snapshot":"false","ts_ms":1234},"op":")" + op +
           R"(","ts_ms":1234})";
  }

  const Column id{"id", TypeId::int4, -1, true};
  const Column body{"bo\"dy", TypeId::text};
  const std::shared_ptr<const Relation> t = table("t", {id, body});
  const std::shared_ptr<const Relation> u = table("u", {}, RelationId{2});
  const std::string t_name = R"("schema":"public","table":"t")";
  const std::string u_name = R"("schema":"public","table":"u")";
  const Cell row[2] = {{"1", ValueState::present}, {{}, ValueState::null}};
  const Cell old_key[2] = {{"1", ValueState::present}, {{}, ValueState::not_sent}};
  const Cell toasted[2] = {{"2", ValueState::present}, {{}, ValueState::unchanged}};
  const HeaderOnly transaction{
      {Xid{741}, Lsn(16), Lsn(0x1'0000'00AB), Timestamp(std::chrono::microseconds(1'234'567)), "east"}};
  JsonEncoder plain;
  JsonEncoder debezium{{.format = JsonFormat::debezium}};
};

TEST_F(JsonEvents, BeginAndCommit) {
  std::string out;
  EXPECT_FALSE(debezium.append_begin(out, transaction) || debezium.append_commit(out, transaction));
  EXPECT_TRUE(plain.append_begin(out, transaction) && plain.append_commit(out, transaction));
  EXPECT_EQ(out, R"({"op":"begin","xid":741,"ts_us":1234567,"origin":"east"}{"op":"commit","lsn":"1/AB"})");
}

TEST_F(JsonEvents, Rows) {
  const Change::Parts insert{.op = Op::insert, .relation = t.get(), .after = row};
  const Change::Parts update{.op = Op::update, .relation = t.get(), .before = old_key, .after = toasted};
  const Change::Parts remove{.op = Op::remove, .relation = t.get(), .before = old_key};
  const Change::Parts read{.op = Op::read, .relation = u.get(), .after = row};
  const Change::Parts reset{.op = Op::reset, .relation = t.get()};

  EXPECT_EQ(encode(plain, insert), R"({"op":"insert",)" + t_name + R"(,"new":{"id":1,"bo\"dy":null}})");
  EXPECT_EQ(encode(plain, update),
            R"({"op":"update",)" + t_name + R"(,"old":{"id":1},"new":{"id":2},"unchanged":["bo\"dy"]})");
  EXPECT_EQ(encode(plain, remove), R"({"op":"delete",)" + t_name + R"(,"old":{"id":1}})");
  EXPECT_EQ(encode(plain, read), R"({"op":"read",)" + u_name + R"(,"new":{}})");
  EXPECT_EQ(encode(plain, reset), R"({"op":"reset",)" + t_name + "}");

  EXPECT_EQ(encode(debezium, insert), envelope(R"({"before":null,"after":{"id":1,"bo\"dy":null})", t_name, 'c'));
  EXPECT_EQ(encode(debezium, update), envelope(R"({"before":{"id":1},"after":{"id":2,"bo\"dy":)"
                                               R"("__debezium_unavailable_value"},"unchanged":["bo\"dy"])",
                                               t_name, 'u'));
  EXPECT_EQ(encode(debezium, remove), envelope(R"({"before":{"id":1},"after":null)", t_name, 'd'));
  EXPECT_EQ(encode(debezium, read), envelope(R"({"before":null,"after":{})", u_name, 'r'));
  EXPECT_EQ(encode(debezium, reset), envelope(R"({"before":null,"after":null)", t_name, 't'));

  std::string key;
  JsonEncoder text({.values = JsonValues::text});
  EXPECT_FALSE(text.append_key(key, Change(reset)) || text.append_key(key, Change(read)));
  EXPECT_TRUE(text.append_key(key, Change(update)));
  EXPECT_EQ(key, R"({"id":"1"})");
  EXPECT_EQ(to_json(Change(update).after()), R"({"id":2})");
}

TEST_F(JsonEvents, Truncate) {
  const Relation* const both[] = {t.get(), u.get()};
  const Change::Parts truncate{.op = Op::truncate, .truncate = {both, true, false}};
  const std::string options = R"(],"cascade":true,"restart_identity":false})";
  const std::string no_rows = R"({"before":null,"after":null)";
  EXPECT_EQ(encode(plain, truncate), R"({"op":"truncate","tables":[{)" + t_name + "},{" + u_name + "}" + options);
  EXPECT_EQ(encode(debezium, truncate), envelope(no_rows, t_name, 't') + '\n' + envelope(no_rows, u_name, 't'));

  std::string one;
  plain.append_truncate(one, transaction, Change(truncate), *u);
  EXPECT_EQ(one, R"({"op":"truncate","tables":[{)" + u_name + "}" + options);
}

TEST_F(JsonEvents, MessagesLoseNoBytes) {
  const Change::Parts text{.op = Op::message, .message = {"p", "é\n", true}};
  const Change::Parts binary{.op = Op::message, .message = {"p", {"\xff\0ab", 4}, false}};
  EXPECT_EQ(encode(plain, text), R"({"op":"message","prefix":"p","content":"é\n","transactional":true})");
  EXPECT_EQ(encode(plain, binary),
            R"({"op":"message","prefix":"p","content_base64":"/wBhYg==","transactional":false})");
  EXPECT_EQ(encode(debezium, text),
            envelope(R"({"before":null,"after":null,"message":{"prefix":"p","content":"w6kK","transactional":true})",
                     R"("schema":"","table":"")", 'm'));
}

TEST_F(JsonEvents, SchemaChange) {
  const auto altered = table("u", {{"id", TypeId::int8, -1, true}, {"x", TypeId{20'000}}});
  const auto diff = SchemaChange::between(*t, *altered);
  const Change::Parts schema{.op = Op::schema, .relation = altered.get(), .schema = &diff};
  const std::string new_id = R"({"name":"id","type":"int8","type_id":20,"type_modifier":-1,"key":true})";
  const std::string x = R"({"name":"x","type":null,"type_id":20000,"type_modifier":-1,"key":false})";
  EXPECT_EQ(encode(plain, schema),
            R"({"op":"schema",)" + u_name + R"(,"added":[)" + x +
                R"(],"dropped":[{"name":"bo\"dy","type":"text","type_id":25,"type_modifier":-1,"key":false}],)"
                R"("retyped":[{"old":{"name":"id","type":"int4","type_id":23,"type_modifier":-1,"key":true},"new":)" +
                new_id + R"(}],"renamed_from":{)" + t_name +
                R"(},"reordered":false,"identity_changed":false,"key_changed":false,"identity":"default","columns":[)" +
                new_id + ',' + x + "]}");
  EXPECT_EQ(encode(debezium, schema), "");
}

TEST_F(JsonEvents, FollowsEveryVersionOfMoreTablesThanItRemembers) {
  for (std::uint32_t n = 0; n < 30'000; ++n) {
    const std::string name = std::to_string(n);
    const auto relation = table("t", {{name, TypeId::int4}}, RelationId{n / 2});
    std::string out;
    plain.append_row(out, Row(*relation, row, relation->all_indexes()));
    ASSERT_EQ(out, "{\"" + name + "\":1}");
  }
}

}  // namespace
}  // namespace spillway::test
