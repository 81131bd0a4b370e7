#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "sinks/postgres/batch.hpp"
#include "sinks/postgres/copy_encoder.hpp"
#include "sinks/postgres/statements.hpp"

namespace spillway::postgres {

class Writer;

/// The writers that hold changes back. With foreign keys and triggers off, nothing can tell in which order tables are
/// written, so each may gather its own batch.
class Backlog {
 public:
  void enlist(Writer& writer) { writers_.push_back(&writer); }
  /// Sends everything once the batches together have grown too large.
  void grew_by(std::size_t bytes);
  void send();

 private:
  std::vector<Writer*> writers_;
  std::size_t bytes_ = 0;
};

/// Turns one table's changes into a few statements: COPY for inserts, and a join for updates and deletes.
class Writer final : public sql::TableWriter {
 public:
  Writer(Connection& connection, Backlog& backlog, sql::Mapping plan, TableFacts facts);

  void insert(const Row& row, sql::Strictness strictness) override;
  void update(const Row& old, const Row& row, sql::Strictness strictness) override;
  void remove(const Row& old, sql::Strictness strictness) override;
  void clear() override;

 private:
  friend Backlog;
  using Entries = std::span<const Batch::Entry>;

  template <typename Add>
  void add(sql::Strictness strictness, Add add_to_batch);
  void send();
  void send_updates(Entries entries);
  void send_inserts(Entries entries);
  void grew_by(std::size_t rows);
  void run(const Statement& statement, Entries entries, bool must_find_all);

  Connection& connection_;
  Backlog& backlog_;
  const TableFacts facts_;
  const Encodings encodings_;
  const Statements statements_;
  const CopyEncoder copy_;
  const Statement insert_;
  const Statement remove_;
  const std::vector<Statement> displace_;
  std::array<std::array<std::optional<Statement>, 2>, 2> updates_;  ///< By `Statements::UpdateShape`.
  Batch batch_;
  sql::Strictness strictness_ = sql::Strictness::exact;  ///< Of the whole batch.
  std::uint64_t inserted_ = 0;                           ///< Since it was cleared.
  bool enlisted_ = false;
};

}  // namespace spillway::postgres
