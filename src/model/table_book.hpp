#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <variant>

#include <spillway/relation.hpp>

#include "model/table_copy.hpp"

namespace spillway::model {

/// One entry of `TableCopy::parts`, so that progress costs the same however many partitions a table has.
struct PartNote {
  RelationId id{};
  PartCopy copy{};
};

/// An edit to `Tables` that takes effect when the work that it travels with is finished. Null erases.
struct TableNote {
  using Layout = std::shared_ptr<const Relation>;
  using Copy = std::shared_ptr<const TableCopy>;
  using Part = std::shared_ptr<const PartNote>;

  RelationId table{};
  std::variant<Layout, Copy, Part> entry{};
};

/// What a checkpoint remembers about tables.
struct Tables {
  std::map<RelationId, std::shared_ptr<const Relation>> layouts;  ///< As the sink last saw them.
  std::map<RelationId, TableCopy> copies;

  void apply(const TableNote& note);
  [[nodiscard]] bool copies_done() const noexcept;
};

/// `Tables` frozen for checkpoints to share, so that they are written out once however often the position moves.
class TableBook {
 public:
  explicit TableBook(Tables tables = {}) noexcept : tables_(std::move(tables)) {}

  /// Throws `checkpoint_damaged`.
  [[nodiscard]] static std::shared_ptr<const TableBook> parse(std::string_view text);

  [[nodiscard]] const Tables& tables() const noexcept { return tables_; }
  /// Every entry begins with a space. docs/architecture.md has the grammar.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::uint64_t text_hash() const;

 private:
  void write_once() const;

  Tables tables_;
  mutable std::once_flag written_;
  mutable std::string text_;
  mutable std::uint64_t text_hash_ = 0;
};

}  // namespace spillway::model
