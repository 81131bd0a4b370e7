#pragma once

// Sets of heap pages, as sorted ranges with gaps between them.

#include <cstdint>
#include <vector>

#include "model/table_copy.hpp"

namespace spillway::snapshot {

using model::PageRange;
using PageRanges = std::vector<PageRange>;

/// `range` overlaps none of `ranges`.
void add(PageRanges& ranges, PageRange range);

[[nodiscard]] PageRanges complement(const PageRanges& ranges);

/// Takes up to `limit` pages off the front of `ranges`, which is not empty. There is nothing to read past
/// `table_pages`, so the piece that gets there takes the rest of its range with it.
[[nodiscard]] PageRange take_front(PageRanges& ranges, std::uint32_t limit, std::uint32_t table_pages);

/// How many of a table's pages are in `ranges`.
[[nodiscard]] std::uint64_t count_pages(const PageRanges& ranges, std::uint32_t table_pages) noexcept;

}  // namespace spillway::snapshot
