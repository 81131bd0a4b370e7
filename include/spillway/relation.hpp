#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <spillway/table_name.hpp>
#include <spillway/type.hpp>

namespace spillway {

/// A table's OID. It survives a rename, but not a drop.
enum class RelationId : std::uint32_t {};

/// Names one `Relation` object for the life of the process: the key for anything cached per table layout.
enum class RelationVersion : std::uint64_t {};

/// What the server sends of the old row in an update or delete.
enum class ReplicaIdentity : char { primary_key = 'd', index = 'i', full = 'f', nothing = 'n' };

struct Column {
  std::string name{};
  TypeId type_id{};                    ///< As declared, so a domain's own OID.
  std::int32_t type_modifier = -1;     ///< `pg_attribute.atttypmod`.
  bool key = false;                    ///< Part of the replica identity. Under `full`, every column is.
  std::shared_ptr<const Type> type{};  ///< Never null in a `Relation`.
};

/// A table as it was when a change was sent: its published columns, in order. Immutable and always owned by a
/// `shared_ptr`, so `shared_from_this()` keeps it for later, on any thread.
class Relation : public std::enable_shared_from_this<Relation> {
 public:
  /// A column without a `type` gets the built-in type of its `type_id`, or an unknown one.
  Relation(RelationId id, std::string schema, std::string name, ReplicaIdentity identity, std::vector<Column> columns);
  Relation(const Relation&) = delete;
  Relation& operator=(const Relation&) = delete;

  [[nodiscard]] RelationId id() const noexcept { return id_; }
  [[nodiscard]] RelationVersion version() const noexcept { return version_; }
  [[nodiscard]] const std::string& schema() const noexcept { return table_.schema; }
  [[nodiscard]] const std::string& name() const noexcept { return table_.name; }
  [[nodiscard]] const TableName& table_name() const noexcept { return table_; }
  /// `schema.name`, unquoted: for messages, not for SQL.
  [[nodiscard]] std::string qualified_name() const { return table_.to_string(); }
  [[nodiscard]] ReplicaIdentity identity() const noexcept { return identity_; }
  [[nodiscard]] const std::vector<Column>& columns() const noexcept { return columns_; }

  /// Indexes into `columns()`: of all, and of those in the replica identity.
  [[nodiscard]] std::span<const std::uint16_t> all_indexes() const noexcept { return all_indexes_; }
  [[nodiscard]] std::span<const std::uint16_t> key_indexes() const noexcept { return key_indexes_; }

  /// The index of the column with exactly this name.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view column) const noexcept;

 private:
  RelationId id_;
  RelationVersion version_;
  TableName table_;
  ReplicaIdentity identity_;
  std::vector<Column> columns_;
  std::vector<std::uint16_t> all_indexes_;
  std::vector<std::uint16_t> key_indexes_;
};

}  // namespace spillway
