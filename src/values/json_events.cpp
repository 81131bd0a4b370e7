#include "values/json_events.hpp"

#include <chrono>
#include <utility>

#include <utf8cpp/utf8/core.h>

#include "model/text.hpp"

namespace spillway::values {
namespace {

/// Writes an array with one item for each of `items`.
void write_list(JsonWriter& out, const auto& items, const auto& write_item) {
  out.raw('[');
  for (const auto& item : items) {
    write_item(out, item);
    out.raw(',');
  }
  out.close(']');
}

void write_origin(JsonWriter& out, const Transaction& transaction) {
  if (transaction.origin().empty()) return;
  out.raw(R"(,"origin":)");
  out.string(transaction.origin());
}

void write_unchanged(JsonWriter& out, const Row& row) {
  out.raw(R"(,"unchanged":[)");
  for (const Value value : row) {
    if (value.state() != ValueState::unchanged) continue;
    out.string(value.column().name);
    out.raw(',');
  }
  out.close(']');
}

void write_table(JsonWriter& out, const Relation* relation) {
  out.raw('{');
  write_table_name(out, *relation);
  out.raw('}');
}

void write_column(JsonWriter& out, const Column& column) {
  out.raw(R"({"name":)");
  out.string(column.name);
  out.raw(R"(,"type":)");
  column.type->name.empty() ? out.raw("null") : out.string(column.type->name);
  out.raw(R"(,"type_id":)");
  out.integer(model::raw(column.type_id));
  out.raw(R"(,"type_modifier":)");
  out.integer(column.type_modifier);
  out.raw(R"(,"key":)");
  out.boolean(column.key);
  out.raw('}');
}

void write_retyped(JsonWriter& out, const SchemaChange::Retyped& retyped) {
  out.raw(R"({"old":)");
  write_column(out, retyped.before);
  out.raw(R"(,"new":)");
  write_column(out, retyped.after);
  out.raw('}');
}

std::string_view name_of(ReplicaIdentity identity) noexcept {
  switch (identity) {
    case ReplicaIdentity::primary_key: return "default";
    case ReplicaIdentity::index: return "index";
    case ReplicaIdentity::full: return "full";
    case ReplicaIdentity::nothing: break;
  }
  return "nothing";
}

void write_schema_change(JsonWriter& out, const SchemaChange& diff) {
  out.raw(R"(,"added":)");
  write_list(out, diff.added, write_column);
  out.raw(R"(,"dropped":)");
  write_list(out, diff.dropped, write_column);
  out.raw(R"(,"retyped":)");
  write_list(out, diff.retyped, write_retyped);
  out.raw(R"(,"renamed_from":)");
  diff.renamed ? write_table(out, diff.before.get()) : out.raw("null");
  out.raw(R"(,"reordered":)");
  out.boolean(diff.reordered);
  out.raw(R"(,"identity_changed":)");
  out.boolean(diff.identity_changed);
  out.raw(R"(,"key_changed":)");
  out.boolean(diff.key_changed);
  out.raw(R"(,"identity":)");
  out.string(name_of(diff.after->identity()));
  out.raw(R"(,"columns":)");
  write_list(out, diff.after->columns(), write_column);
}

void write_truncate(JsonWriter& out, const Truncate& truncate) {
  out.raw(R"("tables":)");
  write_list(out, truncate.relations, write_table);
  out.raw(R"(,"cascade":)");
  out.boolean(truncate.cascade);
  out.raw(R"(,"restart_identity":)");
  out.boolean(truncate.restart_identity);
}

void write_message(JsonWriter& out, const Message& message, JsonFormat format) {
  out.raw(R"("prefix":)");
  out.string(message.prefix);
  if (format == JsonFormat::debezium) {
    out.raw(R"(,"content":)");
    out.base64(message.content);
  } else if (utf8::is_valid(message.content.begin(), message.content.end())) {
    out.raw(R"(,"content":)");
    out.string(message.content);
  } else {
    out.raw(R"(,"content_base64":)");
    out.base64(message.content);
  }
  out.raw(R"(,"transactional":)");
  out.boolean(message.transactional);
}

char debezium_op(Op op) noexcept {
  switch (op) {
    case Op::insert: return 'c';
    case Op::update: return 'u';
    case Op::remove: return 'd';
    case Op::read: return 'r';
    case Op::message: return 'm';
    default: return 't';
  }
}

/// The end of an envelope. It holds the commit time twice and no clock of ours, so a redelivery gives the same bytes.
void write_source(JsonWriter& out, const JsonTable* table, const Transaction& transaction, const Change& change) {
  const auto time = std::chrono::floor<std::chrono::milliseconds>(transaction.commit_time().time_since_epoch());
  out.raw(R"(,"source":{"connector":"postgresql",)");
  table != nullptr ? out.raw(table->name()) : out.raw(R"("schema":"","table":"")");
  out.raw(R"(,"txId":)");
  transaction.xid() == Xid::none ? out.raw("null") : out.integer(model::raw(transaction.xid()));
  out.raw(R"(,"lsn":)");
  out.integer(change.id().commit_lsn.value());
  out.raw(R"(,"ordinal":)");
  out.integer(change.id().ordinal);
  write_origin(out, transaction);
  transaction.is_snapshot() ? out.raw(R"(,"snapshot":"true")") : out.raw(R"(,"snapshot":"false")");
  out.raw(R"(,"ts_ms":)");
  out.integer(time.count());
  out.raw(R"(},"op":")");
  out.raw(debezium_op(change.op()));
  out.raw(R"(","ts_ms":)");
  out.integer(time.count());
  out.raw('}');
}

}  // namespace

void write_begin(JsonWriter& out, const Transaction& transaction) {
  out.raw(R"({"op":"begin","xid":)");
  out.integer(model::raw(transaction.xid()));
  out.raw(R"(,"ts_us":)");
  out.integer(transaction.commit_time().time_since_epoch().count());
  write_origin(out, transaction);
  if (transaction.is_snapshot()) out.raw(R"(,"snapshot":true)");
  out.raw('}');
}

void write_commit(JsonWriter& out, const Transaction& transaction) {
  out.raw(R"({"op":"commit","lsn":")");
  out.advance(transaction.end_lsn().format_to(out.room(Lsn::longest_text)));
  out.raw(R"("})");
}

void write_change(JsonWriter& out, JsonTables& tables, const Change& change) {
  out.raw(R"({"op":")");
  out.raw(to_string(change.op()));
  out.raw(R"(",)");
  if (change.op() == Op::truncate) {
    write_truncate(out, change.truncate());
  } else if (change.op() == Op::message) {
    write_message(out, change.message(), JsonFormat::spillway);
  } else {
    const JsonTable& table = tables.of(change.relation());
    out.raw(table.name());
    if (change.has_before()) {
      out.raw(R"(,"old":)");
      table.write_row(out, change.before());
    }
    if (change.has_after()) {
      out.raw(R"(,"new":)");
      if (table.write_row(out, change.after())) write_unchanged(out, change.after());
    }
    if (change.op() == Op::schema) write_schema_change(out, change.schema_change());
  }
  out.raw('}');
}

void write_envelope(JsonWriter& out, JsonTables& tables, const Transaction& transaction, const Change& change) {
  if (change.op() == Op::truncate) {
    std::string_view separator;
    for (const Relation* relation : change.truncate().relations) {
      out.raw(std::exchange(separator, "\n"));
      out.raw(R"({"before":null,"after":null)");
      write_source(out, &tables.of(*relation), transaction, change);
    }
  } else if (change.op() == Op::message) {
    out.raw(R"({"before":null,"after":null,"message":{)");
    write_message(out, change.message(), JsonFormat::debezium);
    out.raw('}');
    write_source(out, nullptr, transaction, change);
  } else {
    const JsonTable& table = tables.of(change.relation());
    out.raw(R"({"before":)");
    if (change.has_before()) {
      table.write_row(out, change.before());
    } else {
      out.raw("null");
    }
    out.raw(R"(,"after":)");
    if (!change.has_after()) {
      out.raw("null");
    } else if (table.write_row(out, change.after(), Unchanged::placeholder)) {
      write_unchanged(out, change.after());
    }
    write_source(out, &table, transaction, change);
  }
}

}  // namespace spillway::values
