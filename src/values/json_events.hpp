#pragma once

#include <spillway/change.hpp>
#include <spillway/transaction.hpp>

#include "values/json_table.hpp"
#include "values/json_writer.hpp"

namespace spillway::values {

// `JsonFormat::spillway`.
void write_begin(JsonWriter& out, const Transaction& transaction);
void write_change(JsonWriter& out, JsonTables& tables, const Change& change);
void write_commit(JsonWriter& out, const Transaction& transaction);

/// `JsonFormat::debezium`, which has nothing for `Op::schema`.
void write_envelope(JsonWriter& out, JsonTables& tables, const Transaction& transaction, const Change& change);

}  // namespace spillway::values
