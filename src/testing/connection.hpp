#pragma once

#include <optional>
#include <string>
#include <vector>

#include <spillway/testing_script.hpp>

#include "assembly/assembler.hpp"

namespace spillway::testing {

/// One entry of a scripted server's log.
struct Record {
  Transaction::Header header{};
  /// From Begin to Commit, or the lines of COPY for a snapshot of the only table.
  std::vector<std::string> messages{};
  std::vector<Table> tables{};
  bool spill = false;
};

/// The receiving half of a stream, for one connection. Its window has no limits to speak of, as nothing could wait for
/// room on one thread.
class Connection final : private assembly::Catalog {
 public:
  /// What ends at or before `start` is dropped as a duplicate.
  Connection(assembly::Gauges& gauges, spill::Storage& storage, Lsn start);

  [[nodiscard]] assembly::Batches receive(const Record& record);

 private:
  void receive_transaction(const Record& record);
  void receive_snapshot(const Record& record);

  std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid> subxids) override;
  std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn commit_lsn) override;

  assembly::Window window_;
  assembly::Assembler assembler_;
  std::span<const Table> tables_;  ///< Of the record being received.
};

}  // namespace spillway::testing
