#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <spillway/transaction.hpp>

#include "assembly/frames.hpp"
#include "model/table_book.hpp"

namespace spillway::assembly {

/// What a table's snapshot means for its changes.
enum class Treatment : std::uint8_t {
  deliver,
  backfill,  ///< Deliver, marked as `backfilling`.
  drop,      ///< A `reset` is on its way, and the rows that follow it hold these changes.
};

/// A relation version that a transaction's frames refer to.
struct Binding {
  std::shared_ptr<const Relation> relation;
  Treatment treatment = Treatment::deliver;
};

/// What passes from the reader to the sink in one piece: many small transactions, one large one, or only a position. It
/// counts against the window for as long as it lives.
struct Batch {
  struct Entry {
    Transaction::Header header;
    std::uint64_t frame_count;
    std::uint64_t bytes;
    std::uint32_t first_binding;
    std::uint32_t binding_count;
  };

  explicit Batch(Gauges& gauges) noexcept
      : awaits_sink(gauges.batches, 1), bookkeeping(gauges.memory), frames(gauges) {}

  Charge awaits_sink;  ///< First, so that it is released last.
  Charge bookkeeping;
  Frames frames;  ///< Of all entries, one after another.
  std::vector<Entry> entries;
  std::vector<Binding> bindings;
  std::string origin;            ///< Of all entries.
  std::vector<Xid> rolled_back;  ///< Sorted: the subtransactions whose frames are to be skipped.

  // What holds once the whole batch is finished.
  Lsn position;
  std::vector<model::TableNote> notes;
  bool completes_snapshot = false;
};

}  // namespace spillway::assembly
