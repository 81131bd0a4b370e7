#pragma once

#include <compare>
#include <string>

namespace spillway {

/// A table's exact schema and name, unquoted.
struct TableName {
  std::string schema = "public";
  std::string name{};

  /// `schema.name`: for messages, not for SQL.
  [[nodiscard]] std::string to_string() const { return schema + '.' + name; }

  friend auto operator<=>(const TableName&, const TableName&) = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace spillway
