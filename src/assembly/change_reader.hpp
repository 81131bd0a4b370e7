#pragma once

#include <span>
#include <string>
#include <vector>

#include <spillway/change.hpp>

#include "assembly/batch.hpp"

namespace spillway::assembly {

/// Decodes a batch's frames into changes, entry by entry, leaving out those that were rolled back or are to be dropped.
class ChangeReader {
 public:
  explicit ChangeReader(Batch& batch) : batch_(batch), frames_(batch.frames) {}

  /// Entries must be started in order. What is left of the one before is skipped.
  void start(const Batch::Entry& entry);

  /// Valid until the next call; null after the entry's last change.
  [[nodiscard]] const Change::Parts* next();

 private:
  /// False if the change is dropped.
  bool decode(const Frame& frame);
  bool decode_truncate(const Frame& frame);
  [[nodiscard]] const Binding& binding(std::uint32_t index) const;
  [[nodiscard]] std::span<Cell> cells_for(const Relation& relation);
  [[nodiscard]] bool is_rolled_back(Xid xid) const noexcept;

  const Batch& batch_;
  FrameReader frames_;
  std::span<const Binding> bindings_;
  std::uint64_t frames_left_ = 0;
  std::uint64_t next_ordinal_ = 0;

  Change::Parts parts_;
  std::vector<Cell> cells_;
  std::vector<const Relation*> truncated_;
  std::string unescaped_;
};

}  // namespace spillway::assembly
