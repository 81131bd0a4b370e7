#include "delivery/dropped_tables.hpp"

#include "source/server.hpp"

namespace spillway::delivery {

DroppedTables::DroppedTables(const model::Tables& checkpointed) {
  for (const auto& [table, layout] : checkpointed.layouts) checkpointed_.insert(table);
}

void DroppedTables::sweep(assembly::Assembler& assembler, source::SideConnection& side) {
  const auto& announced = assembler.relations().entries();
  if (dropped_.empty() && checkpointed_.size() + announced.size() >= sweep_at_) {
    std::set<RelationId> known = checkpointed_;
    for (const auto& [table, entry] : announced) known.insert(table);
    dropped_ = source::dropped_among(side, known);
    dropped_by_ = source::wal_end(side);
    sweep_at_ = too_few_to_matter + 2 * (checkpointed_.size() + announced.size() - dropped_.size());
  }
  if (dropped_.empty() || assembler.outbox().position() < dropped_by_) return;

  assembly::Batch& batch = assembler.outbox().post_position();
  for (const RelationId table : std::exchange(dropped_, {})) {
    checkpointed_.erase(table);
    assembler.relations().forget(table);
    batch.notes.push_back({table, model::TableNote::Layout()});
  }
}

}  // namespace spillway::delivery
