#include "sinks/sql/database.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace spillway::sql {

std::string Mapping::table_and_columns() const {
  return written.empty() ? quote(target) : fmt::format("{} ({})", quote(target), quote(names_of(*relation, written)));
}

std::string quote(std::string_view identifier) {
  std::string quoted = "\"";
  for (const char c : identifier) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string quote(const TableName& table) {
  return table.schema.empty() ? quote(table.name) : quote(table.schema) + '.' + quote(table.name);
}

std::string quote(const Names& identifiers) {
  std::string list;
  for (const std::string& identifier : identifiers) list += (list.empty() ? "" : ", ") + quote(identifier);
  return list;
}

Names names_of(const Relation& relation, std::span<const std::uint16_t> columns) {
  Names names;
  for (const std::uint16_t column : columns) names.push_back(relation.columns()[column].name);
  return names;
}

bool contains(std::span<const std::uint16_t> columns, std::uint16_t column) noexcept {
  return std::find(columns.begin(), columns.end(), column) != columns.end();
}

Error drift(const TableName& table, std::string_view symptom, std::string_view sqlstate) {
  return {
      ErrorCode::target_drifted,
      fmt::format("the target's table {} no longer matches the source: {}. Repair the table, or have it copied again "
                  "(Stream::request_snapshot, or spillway-mirror --recopy). A mirror of a table that already has "
                  "rows must start with a snapshot",
                  quote(table), symptom),
      sqlstate};
}

}  // namespace spillway::sql
