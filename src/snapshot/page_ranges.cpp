#include "snapshot/page_ranges.hpp"

#include <algorithm>

namespace spillway::snapshot {

void add(PageRanges& ranges, PageRange range) {
  PageRanges merged;
  for (const PageRange& other : ranges) {
    if (other.end == range.first || other.first == range.end) {
      range = {std::min(other.first, range.first), std::max(other.end, range.end)};
    } else {
      merged.push_back(other);
    }
  }
  merged.insert(std::find_if(merged.begin(), merged.end(), [&](PageRange other) { return other.first > range.first; }),
                range);
  ranges = std::move(merged);
}

PageRanges complement(const PageRanges& ranges) {
  PageRanges gaps;
  std::uint32_t next = 0;
  for (const PageRange& range : ranges) {
    if (range.first > next) gaps.push_back({next, range.first});
    next = range.end;
  }
  if (next != PageRange::open_end) gaps.push_back({next, PageRange::open_end});
  return gaps;
}

PageRange take_front(PageRanges& ranges, std::uint32_t limit, std::uint32_t table_pages) {
  PageRange piece = ranges.front();
  if (std::uint64_t{piece.first} + limit < std::min(piece.end, table_pages)) {
    ranges.front().first = piece.end = piece.first + limit;
  } else {
    ranges.erase(ranges.begin());
  }
  return piece;
}

std::uint64_t count_pages(const PageRanges& ranges, std::uint32_t table_pages) noexcept {
  std::uint64_t pages = 0;
  for (const PageRange& range : ranges) pages += std::min(range.end, table_pages) - std::min(range.first, table_pages);
  return pages;
}

}  // namespace spillway::snapshot
