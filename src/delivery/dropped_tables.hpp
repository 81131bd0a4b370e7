#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "assembly/assembler.hpp"
#include "model/table_book.hpp"
#include "source/side_connection.hpp"

namespace spillway::delivery {

/// The stream never says that a table was dropped. Where tables come and go, this keeps their layouts from piling up in
/// memory and in the checkpoint.
class DroppedTables {
 public:
  explicit DroppedTables(const model::Tables& checkpointed);

  /// Cheap to call often: it asks the server only when the number of tables has doubled.
  void sweep(assembly::Assembler& assembler, source::SideConnection& side);

 private:
  static constexpr std::size_t too_few_to_matter = 200;

  std::set<RelationId> checkpointed_;
  std::size_t sweep_at_ = too_few_to_matter;
  std::vector<RelationId> dropped_;
  Lsn dropped_by_;  ///< They may have changes up to here.
};

}  // namespace spillway::delivery
