#include "sinks/postgres/writer.hpp"

#include <algorithm>
#include <utility>

#include "sinks/postgres/parameters.hpp"

namespace spillway::postgres {
namespace {

using sql::Strictness;

/// Small enough for the socket to take one batch while we gather the next.
constexpr std::size_t max_batch_bytes = 256 * KiB;
/// Among a thousand busy tables, this leaves each statement some dozens of rows.
constexpr std::size_t max_backlog_bytes = 16 * MiB;
/// COPY cannot be pipelined, so fewer values do not repay its two round trips.
constexpr std::size_t min_copy_values = 1200;
/// In a tiny table, the planner takes any index for as good as the key. Statements are planned again at these sizes.
constexpr std::array<std::uint64_t, 3> replanning_sizes = {512, 4096, 32'768};

}  // namespace

void Backlog::grew_by(std::size_t bytes) {
  bytes_ += bytes;
  if (bytes_ >= max_backlog_bytes) send();
}

void Backlog::send() {
  for (Writer* writer : writers_) {
    writer->send();
    writer->enlisted_ = false;
  }
  writers_.clear();
  bytes_ = 0;
}

Writer::Writer(Connection& connection, Backlog& backlog, sql::Mapping plan, TableFacts facts)
    : TableWriter(std::move(plan)),
      connection_(connection),
      backlog_(backlog),
      facts_(std::move(facts)),
      encodings_(mapping(), facts_),
      statements_(mapping(), facts_, encodings_),
      copy_(mapping(), encodings_),
      insert_(statements_.insert()),
      remove_(statements_.remove()),
      displace_(statements_.displace()),
      batch_(mapping(), facts_.constraints > (mapping().unique ? 1 : 0)) {}

void Writer::insert(const Row& row, Strictness strictness) {
  add(strictness, [&] {
    if (strictness == Strictness::lenient && !mapping().match.empty()) batch_.remove(row);
    batch_.insert(row);
    return true;
  });
}

void Writer::update(const Row& old, const Row& row, Strictness strictness) {
  add(strictness, [&] { return batch_.update(old, row); });
}

void Writer::remove(const Row& old, Strictness strictness) {
  add(strictness, [&] {
    batch_.remove(old);
    return true;
  });
}

void Writer::clear() {
  if (facts_.replica_hooks) backlog_.send();
  batch_.clear();
  inserted_ = 0;
  connection_.send(facts_.clear(), {}, mapping().target);
}

template <typename Add>
void Writer::add(Strictness strictness, Add add_to_batch) {
  // A trigger must see every change, and every table as it was at that moment.
  if (facts_.replica_hooks) backlog_.send();
  if (strictness != strictness_) send();
  strictness_ = strictness;

  std::size_t before = batch_.bytes();
  if (!add_to_batch()) {
    send();
    before = 0;
    add_to_batch();
  }
  const std::size_t growth = batch_.bytes() - before;
  // A batch that costs a pass over the table had better be as large as the backlog allows.
  const bool scans = !mapping().unique && !batch_.only_inserts();
  if (facts_.replica_hooks || (batch_.bytes() >= max_batch_bytes && !scans)) return send();
  if (!std::exchange(enlisted_, true)) backlog_.enlist(*this);
  backlog_.grew_by(growth);
}

void Writer::send() {
  std::vector<Batch::Entry> deletes;
  std::vector<Batch::Entry> updates;
  std::vector<Batch::Entry> inserts;
  for (const Batch::Entry& entry : batch_.entries()) {
    if (entry.old || entry.row) (!entry.row ? deletes : entry.old ? updates : inserts).push_back(entry);
  }
  if (!deletes.empty()) run(remove_, deletes, true);
  if (!updates.empty()) send_updates(updates);
  if (!inserts.empty()) send_inserts(inserts);
  batch_.clear();
}

void Writer::send_updates(Entries entries) {
  const bool keeps_values = std::any_of(entries.begin(), entries.end(), [&](const Batch::Entry& entry) {
    return std::any_of(mapping().written.begin(), mapping().written.end(), [&](std::uint16_t column) {
      return batch_.cell(*entry.row, column).state == ValueState::unchanged;
    });
  });
  std::optional<Statement>& statement = updates_[batch_.changes_keys() ? 1 : 0][keeps_values ? 1 : 0];
  if (!statement) statement = statements_.update({.changes_keys = batch_.changes_keys(), .keeps_values = keeps_values});
  run(*statement, entries, true);
}

void Writer::send_inserts(Entries entries) {
  if (strictness_ == Strictness::lenient) {
    for (const Statement& statement : displace_) run(statement, entries, false);
  }
  if (entries.size() * mapping().written.size() >= min_copy_values || connection_.is_copying(copy_.command())) {
    connection_.copy(copy_.command(), copy_.encode(batch_, entries), mapping().target);
  } else {
    run(insert_, entries, false);
  }
  grew_by(entries.size());
}

void Writer::grew_by(std::size_t rows) {
  const std::uint64_t before = std::exchange(inserted_, inserted_ + rows);
  const auto is_passed = [&](std::uint64_t size) { return before < size && size <= inserted_; };
  if (std::none_of(replanning_sizes.begin(), replanning_sizes.end(), is_passed)) return;
  connection_.forget(remove_.sql);
  for (const Statement& statement : displace_) connection_.forget(statement.sql);
  for (const auto& shapes : updates_) {
    for (const std::optional<Statement>& statement : shapes) {
      if (statement) connection_.forget(statement->sql);
    }
  }
}

void Writer::run(const Statement& statement, Entries entries, bool must_find_all) {
  const bool counted = must_find_all && strictness_ == Strictness::exact;
  connection_.send(statement.sql, encode_parameters(statement, encodings_, batch_, entries), mapping().target,
                   counted ? std::optional(entries.size()) : std::nullopt);
}

}  // namespace spillway::postgres
