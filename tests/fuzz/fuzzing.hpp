#pragma once

#include <cstdlib>

#include "assembly/change_reader.hpp"

namespace spillway::test {

inline void require(bool condition) {
  if (!condition) std::abort();
}

/// Copies every change of the batch, which makes the sanitizers check each byte that it points to.
inline void read_all(assembly::Batch& batch) {
  assembly::ChangeReader changes(batch);
  for (const assembly::Batch::Entry& entry : batch.entries) {
    changes.start(entry);
    while (const Change::Parts* parts = changes.next()) require(Change(*parts).to_owned()->op() == parts->op);
  }
}

}  // namespace spillway::test
