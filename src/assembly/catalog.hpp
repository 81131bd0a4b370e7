#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <spillway/transaction.hpp>

namespace spillway::assembly {

/// What the assembler has to ask the server at a commit.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// Those of a committed transaction's subtransactions that were rolled back: the server can stream their rows and
  /// then omit the abort. None if it cannot tell for each.
  [[nodiscard]] virtual std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid> subxids) = 0;

  /// Waits a while for queries to see a committed transaction, and so the tables and types that it made. False if they
  /// still do not.
  virtual bool await_visibility(Xid /*xid*/) { return true; }

  /// For a relation with columns of unknown or composite type: the same with those types as the catalog describes them,
  /// no earlier than `commit_lsn`. Returns `relation` itself if that changes nothing.
  [[nodiscard]] virtual std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation,
                                                                 Lsn commit_lsn) = 0;
};

}  // namespace spillway::assembly
