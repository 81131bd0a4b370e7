#include <spillway/json.hpp>

#include <array>

#include "values/json_events.hpp"
#include "values/json_table.hpp"
#include "values/json_value.hpp"
#include "values/json_writer.hpp"

namespace spillway {
namespace {

using values::JsonWriter;

/// Appends all that `write` writes, or nothing if it throws.
void append(std::string& out, std::size_t expected, const auto& write) {
  JsonWriter writer(out, expected);
  write(writer);
  writer.keep();
}

void append_object(std::string& out, const values::JsonTable& table, const Row& row) {
  append(out, table.estimate(row), [&](JsonWriter& writer) { table.write_row(writer, row); });
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  append(out, text.size(), [&](JsonWriter& writer) { writer.string(text); });
}

void append_json(std::string& out, const Value& value, JsonValues values) {
  if (value.is_null()) {
    out += "null";
    return;
  }
  const std::string_view text = value.text();
  append(out, text.size(),
         [&](JsonWriter& writer) { values::JsonValueWriter(value.type(), values).write(writer, text); });
}

void append_json(std::string& out, const Row& row, JsonValues values) {
  append_object(out, values::JsonTable(row.relation(), values), row);
}

std::string to_json(const Value& value, JsonValues values) {
  std::string json;
  append_json(json, value, values);
  return json;
}

std::string to_json(const Row& row, JsonValues values) {
  std::string json;
  append_json(json, row, values);
  return json;
}

Json Converter<Json>::convert(const Value& value) {
  static_cast<void>(value.text());  // throws for SQL NULL, which is not JSON's null
  return {to_json(value)};
}

struct JsonEncoder::State {
  JsonFormat format;
  values::JsonTables tables;

  std::size_t estimate(const Change& change) {
    std::size_t size = format == JsonFormat::debezium ? 208 : 16;
    if (!change.has_relation()) return size;
    const values::JsonTable& table = tables.of(change.relation());
    size += table.name().view().size();
    if (change.has_before()) size += table.estimate(change.before());
    if (change.has_after()) size += table.estimate(change.after());
    return size;
  }
};

JsonEncoder::JsonEncoder(JsonOptions options)
    : state_(std::make_unique<State>(State{options.format, values::JsonTables(options.values)})) {}
JsonEncoder::JsonEncoder(JsonEncoder&&) noexcept = default;
JsonEncoder& JsonEncoder::operator=(JsonEncoder&&) noexcept = default;
JsonEncoder::~JsonEncoder() = default;

bool JsonEncoder::append_begin(std::string& out, const Transaction& transaction) {
  if (state_->format == JsonFormat::debezium) return false;
  append(out, 0, [&](JsonWriter& writer) { values::write_begin(writer, transaction); });
  return true;
}

bool JsonEncoder::append_commit(std::string& out, const Transaction& transaction) {
  if (state_->format == JsonFormat::debezium) return false;
  append(out, 0, [&](JsonWriter& writer) { values::write_commit(writer, transaction); });
  return true;
}

bool JsonEncoder::append_change(std::string& out, const Transaction& transaction, const Change& change) {
  const bool debezium = state_->format == JsonFormat::debezium;
  if (debezium && change.op() == Op::schema) return false;
  append(out, state_->estimate(change), [&](JsonWriter& writer) {
    debezium ? values::write_envelope(writer, state_->tables, transaction, change)
             : values::write_change(writer, state_->tables, change);
  });
  return true;
}

bool JsonEncoder::append_truncate(std::string& out, const Transaction& transaction, const Change& change,
                                  const Relation& table) {
  const std::array only{&table};
  Change::Parts parts{.op = Op::truncate, .id = change.id(), .truncate = change.truncate()};
  parts.truncate.relations = only;
  return append_change(out, transaction, Change(parts));
}

bool JsonEncoder::append_key(std::string& out, const Change& change) {
  if ((!change.has_before() && !change.has_after()) || change.key().empty()) return false;
  append_row(out, change.key());
  return true;
}

void JsonEncoder::append_row(std::string& out, const Row& row) {
  append_object(out, state_->tables.of(row.relation()), row);
}

}  // namespace spillway
