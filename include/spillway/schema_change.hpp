#pragma once

#include <memory>
#include <vector>

#include <spillway/relation.hpp>

namespace spillway {

/// How a table differs from when the sink last saw a row of it, in this run or an earlier one. Columns are matched by
/// name, as the server sends nothing else: a renamed column is one dropped and one added.
struct SchemaChange {
  struct Retyped {
    Column before;
    Column after;
  };

  /// The earlier layout. It comes from the checkpoint, so a column of a user's type has a `type_id` and an unknown
  /// type.
  std::shared_ptr<const Relation> before{};
  std::shared_ptr<const Relation> after{};
  std::vector<Column> added{};
  std::vector<Column> dropped{};
  std::vector<Retyped> retyped{};  ///< Another type or type modifier.
  bool renamed = false;            ///< Another table name or schema.
  bool reordered = false;          ///< The columns that both have are in another order.
  bool identity_changed = false;
  bool key_changed = false;  ///< The replica identity has other columns.

  [[nodiscard]] static SchemaChange between(const Relation& before, const Relation& after);
};

/// True if a `SchemaChange` between the two would be empty. The server describes a table anew more often than it
/// changes.
[[nodiscard]] bool same_layout(const Relation& a, const Relation& b) noexcept;

}  // namespace spillway
