#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <spillway/lsn.hpp>
#include <spillway/relation.hpp>
#include <spillway/row.hpp>
#include <spillway/schema_change.hpp>

namespace spillway {

enum class Op : std::uint8_t {
  insert,
  update,
  remove,  ///< SQL's DELETE.
  truncate,
  message,  ///< From `pg_logical_emit_message`, if `Options::messages` is set.
  schema,   ///< The table's layout has changed. Comes just before the first change that shows it.
  reset,    ///< A snapshot of the table begins: forget its rows.
  read,     ///< A row of a snapshot: upsert it.
};

/// The name as it is spelt above, but `delete` for `Op::remove`.
[[nodiscard]] std::string_view to_string(Op op) noexcept;

/// Names a streamed change: it is unique, grows in delivery order and is the same on every redelivery. `schema`,
/// `reset` and `read` are not in the WAL, and their ids promise none of this.
struct ChangeId {
  Lsn commit_lsn{};
  std::uint64_t ordinal = 0;  ///< Counts the transaction's changes from 0.

  friend constexpr auto operator<=>(const ChangeId&, const ChangeId&) = default;
};

struct Truncate {
  std::span<const Relation* const> relations{};
  bool cascade = false;
  bool restart_identity = false;
};

struct Message {
  std::string_view prefix{};
  std::string_view content{};  ///< Any bytes.
  bool transactional = false;
};

/// A view of one change, valid until its transaction's iterator moves. An accessor that does not fit `op()` throws
/// `invalid_use`.
class Change {
 public:
  /// What a change is made of. The library fills in the members that `op` needs.
  struct Parts {
    Op op = Op::insert;
    ChangeId id{};
    const Relation* relation = nullptr;
    const Cell* before = nullptr;
    const Cell* after = nullptr;
    Truncate truncate{};
    Message message{};
    const SchemaChange* schema = nullptr;
    bool backfilling = false;
  };

  /// `parts` must outlive the change.
  explicit Change(const Parts& parts) noexcept : parts_(&parts) {}
  explicit Change(Parts&&) = delete;

  [[nodiscard]] Op op() const noexcept { return parts_->op; }
  [[nodiscard]] ChangeId id() const noexcept { return parts_->id; }

  /// Every op but `truncate` and `message` has one table.
  [[nodiscard]] bool has_relation() const noexcept { return parts_->relation != nullptr; }
  [[nodiscard]] const Relation& relation() const {
    if (!has_relation()) fail("relation");
    return *parts_->relation;
  }

  /// True while a snapshot of this change's table is unfinished. The sink may then lack the row that is updated or
  /// removed, and may already have the row that is read.
  [[nodiscard]] bool backfilling() const noexcept { return parts_->backfilling; }

  /// The new row of an `insert`, `update` or `read`.
  [[nodiscard]] bool has_after() const noexcept { return parts_->after != nullptr; }
  [[nodiscard]] Row after() const {
    if (!has_after()) fail("after");
    return {*parts_->relation, parts_->after, parts_->relation->all_indexes()};
  }

  /// The old row. A `remove` always has one; an `update` has if the key changed or the replica identity is `full`.
  [[nodiscard]] bool has_before() const noexcept { return parts_->before != nullptr; }
  [[nodiscard]] Row before() const {
    if (!has_before()) fail("before");
    return {*parts_->relation, parts_->before, parts_->relation->all_indexes()};
  }

  /// The replica identity columns that find the row: of the old row for an `update` or `remove`, whether or not the key
  /// changed, and of the new row otherwise. Empty for a table without a replica identity.
  [[nodiscard]] Row key() const {
    if (!has_before() && !has_after()) fail("key");
    return {*parts_->relation, has_before() ? parts_->before : parts_->after, parts_->relation->key_indexes()};
  }

  [[nodiscard]] const Truncate& truncate() const {
    if (op() != Op::truncate) fail("truncate");
    return parts_->truncate;
  }
  [[nodiscard]] const Message& message() const {
    if (op() != Op::message) fail("message");
    return parts_->message;
  }
  [[nodiscard]] const SchemaChange& schema_change() const {
    if (op() != Op::schema) fail("schema_change");
    return *parts_->schema;
  }

  [[nodiscard]] Owned<Change> to_owned() const;

 private:
  [[noreturn]] void fail(std::string_view accessor) const;

  const Parts* parts_;
};

}  // namespace spillway
