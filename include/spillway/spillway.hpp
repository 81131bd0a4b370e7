#pragma once

// The whole core API. Unless a declaration says otherwise:
//
// - "Throws `some_code`" means an `Error` with that `ErrorCode`.
// - An object is for one thread at a time, and any number may share a const one.
// - A `Transaction` is valid during `Sink::write`. A `Change`, `Row` or `Value` is a view, and it and all that it hands
//   out are valid until the transaction's iterator moves; `to_owned()` keeps one.

#include <spillway/ack.hpp>
#include <spillway/array.hpp>
#include <spillway/catalog.hpp>
#include <spillway/change.hpp>
#include <spillway/checkpoint.hpp>
#include <spillway/checkpoint_file.hpp>
#include <spillway/column_handle.hpp>
#include <spillway/composite.hpp>
#include <spillway/conninfo.hpp>
#include <spillway/convert.hpp>
#include <spillway/datetime.hpp>
#include <spillway/error.hpp>
#include <spillway/json.hpp>
#include <spillway/lsn.hpp>
#include <spillway/numeric.hpp>
#include <spillway/options.hpp>
#include <spillway/relation.hpp>
#include <spillway/row.hpp>
#include <spillway/schema_change.hpp>
#include <spillway/sink.hpp>
#include <spillway/size.hpp>
#include <spillway/slot.hpp>
#include <spillway/stats.hpp>
#include <spillway/stream.hpp>
#include <spillway/table_name.hpp>
#include <spillway/transaction.hpp>
#include <spillway/type.hpp>
#include <spillway/uuid.hpp>
#include <spillway/value.hpp>
