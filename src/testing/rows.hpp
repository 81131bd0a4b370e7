#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <spillway/testing_script.hpp>

// Scripted values as the server would send them. Each throws `invalid_argument` if they do not fit the table.

namespace spillway::testing {

[[noreturn]] void refuse(const Relation& table, std::string_view reason);

/// The new row of an insert, update or read.
[[nodiscard]] std::vector<Cell> new_cells(Op op, const Relation& table, const Values& row);

/// The replica identity of an old row that is given whole or by its key, with NULL for the other columns.
[[nodiscard]] std::vector<Cell> old_cells(const Relation& table, const Values& row);

/// A line of `COPY TO`.
[[nodiscard]] std::string copy_line(const Relation& table, const Values& row);

}  // namespace spillway::testing
