#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include <spillway/relation.hpp>

namespace spillway::model {

/// The heap pages from `first` up to but not including `end`.
struct PageRange {
  static constexpr std::uint32_t open_end = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t first = 0;
  std::uint32_t end = open_end;

  friend bool operator==(const PageRange&, const PageRange&) = default;
};

/// How far the copy of one physical table has come: of a plain table, or of one partition.
struct PartCopy {
  std::uint64_t attachment = 0;  ///< Of a partition: changes when it is attached again, and is 0 while it is detached.
  bool done = false;
  std::uint32_t filenode = 0;       ///< The file that it began in, or 0. A rewrite gives the table another.
  std::uint64_t horizon = 0;        ///< The xmin of the snapshot that it began in: older rows have not moved since.
  std::vector<PageRange> copied{};  ///< Sorted, with gaps between them.

  friend bool operator==(const PartCopy&, const PartCopy&) = default;
};

/// How far the snapshot of one published table has come.
struct TableCopy {
  bool awaits_reset = true;
  std::uint64_t membership = 0;  ///< Changes when the table leaves and joins publications.
  std::map<RelationId, PartCopy> parts{};

  [[nodiscard]] bool done() const noexcept {
    // Backwards, since they are finished in order.
    return !awaits_reset &&
           std::all_of(parts.rbegin(), parts.rend(), [](const auto& part) { return part.second.done; });
  }

  friend bool operator==(const TableCopy&, const TableCopy&) = default;
};

}  // namespace spillway::model
