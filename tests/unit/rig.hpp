#pragma once

#include <functional>
#include <string>
#include <vector>

#include <spillway/error.hpp>

#include "assembly/assembler.hpp"
#include "assembly/change_reader.hpp"
#include "pgoutput/encoder.hpp"

namespace spillway::test {

/// An assembler in its window, with a catalog that has nothing to add.
struct Rig : assembly::Catalog {
  Rig(const assembly::WindowLimits& limits, spill::Storage& storage) : window(limits, gauges, storage) {}

  std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid>) override { return std::vector<Xid>(); }
  std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn) override {
    return relation;
  }

  void accept(std::string_view message) {
    if (assembler.accept(message) != assembly::Admission::accepted) throw std::logic_error("a message was held back");
  }
  void accept(const pgoutput::AnyMessage& message) { accept(encode(message)); }

  /// Empties the outbox. The copies outlive the batches that they came from.
  std::vector<Owned<Change>> changes() {
    std::vector<Owned<Change>> copies;
    for (const auto& batch : assembler.outbox().take_all()) {
      assembly::ChangeReader reader(*batch);
      for (const assembly::Batch::Entry& entry : batch->entries) {
        reader.start(entry);
        while (const Change::Parts* parts = reader.next()) copies.push_back(Change(*parts).to_owned());
      }
    }
    return copies;
  }

  assembly::Gauges gauges;
  assembly::Window window;
  assembly::Assembler assembler{window, *this, Lsn(1)};
};

}  // namespace spillway::test
