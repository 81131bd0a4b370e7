#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>

#include <spillway/transaction.hpp>

#include "assembly/change_reader.hpp"
#include "progress/ledger.hpp"

namespace spillway::delivery {

/// The `Transaction` that a sink gets: a batch entry's changes, with schema changes put in where they show.
class Replay final : public Transaction {
 public:
  Replay(const assembly::Batch::Entry& entry, assembly::ChangeReader& changes, progress::Ledger& ledger,
         const std::shared_ptr<progress::AckInbox>& inbox);

  [[nodiscard]] Ack defer() override;

  /// After `write`: what it amounts to. Rethrows a failure of iteration, even one that the sink swallowed.
  [[nodiscard]] progress::Step& finish();

  [[nodiscard]] std::uint64_t changes_read() const noexcept { return changes_read_; }

 private:
  const Change* next() override;
  const Change::Parts* advance();
  const Change::Parts* next_schema_change();

  assembly::ChangeReader& changes_;
  progress::Ledger& ledger_;
  const std::shared_ptr<progress::AckInbox>& inbox_;
  progress::Step step_;
  std::shared_ptr<progress::Completion> completion_;
  std::exception_ptr failure_;
  std::uint64_t changes_read_ = 0;

  std::optional<Change> change_;
  const Relation* last_observed_ = nullptr;
  const Change::Parts* upcoming_ = nullptr;      ///< Decoded, and held back behind schema changes.
  std::span<const Relation* const> unobserved_;  ///< Of `upcoming_`.
  struct Announcement {
    SchemaChange diff;
    Change::Parts parts;
  };
  std::unique_ptr<Announcement> announcement_;
};

}  // namespace spillway::delivery
