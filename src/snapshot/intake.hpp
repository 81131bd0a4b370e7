#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "assembly/draft.hpp"
#include "snapshot/host.hpp"

namespace spillway::snapshot {

/// Puts one worker's rows into the window, as transactions small enough that they need not spill.
class Intake {
 public:
  /// `taken_at` is given as their commit time.
  Intake(const Context& context, Timestamp taken_at);

  /// `op` is `reset` or `read`. All changes between two commits are of one relation.
  void add(const std::shared_ptr<const Relation>& relation, Op op, std::string_view line = {});

  /// Sends on what has been added, if anything. `notes` take effect together with it.
  void commit(std::vector<model::TableNote> notes = {});

 private:
  const Context& context_;
  Timestamp taken_at_;
  std::uint64_t transaction_size_;
  assembly::Draft draft_;
  std::shared_ptr<const Relation> relation_;  ///< Null while the draft is closed.
};

}  // namespace spillway::snapshot
