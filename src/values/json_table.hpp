#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include <spillway/json.hpp>

#include "values/json_value.hpp"
#include "values/json_writer.hpp"

namespace spillway::values {

/// Writes `"schema":"public","table":"t"`.
void write_table_name(JsonWriter& out, const Relation& relation);

/// What stands in an object for a TOASTed value that the server did not send.
enum class Unchanged : std::uint8_t { omitted, placeholder };

/// Writes the rows of one version of a relation, with the names escaped and the types looked at beforehand.
class JsonTable {
 public:
  JsonTable(const Relation& relation, JsonValues values);

  [[nodiscard]] RelationVersion version() const noexcept { return version_; }
  [[nodiscard]] std::size_t width() const noexcept { return columns_.size(); }
  /// As `write_table_name` gives it.
  [[nodiscard]] const JsonFragment& name() const noexcept { return name_; }

  /// About how many bytes `write_row` will write.
  [[nodiscard]] std::size_t estimate(const Row& row) const noexcept;

  /// Returns whether the row has an unchanged value.
  bool write_row(JsonWriter& out, const Row& row, Unchanged unchanged = Unchanged::omitted) const;

 private:
  struct Member {
    JsonFragment label;
    JsonValueWriter value;
  };

  RelationVersion version_;
  JsonFragment name_;
  std::vector<Member> columns_;
  std::size_t overhead_ = 0;
};

/// The latest `JsonTable` of each relation, within a bounded amount of memory.
class JsonTables {
 public:
  explicit JsonTables(JsonValues values) noexcept : values_(values) {}

  /// Valid until the next call.
  const JsonTable& of(const Relation& relation) {
    if (last_ == nullptr || last_->version() != relation.version()) find(relation);
    return *last_;
  }

 private:
  void find(const Relation& relation);

  JsonValues values_;
  std::unordered_map<RelationId, JsonTable> tables_;
  std::size_t weight_ = 0;
  const JsonTable* last_ = nullptr;
};

}  // namespace spillway::values
