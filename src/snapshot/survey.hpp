#pragma once

// What the publications hold, worked out as pgoutput does it. These queries read the catalogs directly: the
// pg_publication_tables view would wait for table locks, and ignores a transaction's snapshot.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <spillway/relation.hpp>

#include "source/result.hpp"

namespace spillway::snapshot {

/// A physical table: a plain one, or a partition that is published under an ancestor's name.
struct Part {
  std::string sql_name;
  std::uint32_t filenode = 0;
  std::uint32_t estimated_pages = 0;
  std::uint64_t attachment = 0;  ///< See `PartCopy`.
  bool needs_ancestor = false;   ///< It is a partition, and the user has no grant on it.
};

/// What one publication says of a table.
struct Terms {
  bool publishes_inserts = false;
  bool publishes_generated = false;
  std::set<std::int16_t> column_list{};       ///< Empty for all columns.
  std::optional<std::uint32_t> row_filter{};  ///< The `pg_publication_rel` row that has it.
};

/// A table as the stream names it.
struct PublishedTable {
  TableName name;
  ReplicaIdentity identity = ReplicaIdentity::primary_key;
  std::uint64_t membership = 0;  ///< See `TableCopy`.
  bool publishes_deletes = false;
  std::map<RelationId, Part> parts;
  std::map<std::uint32_t, Terms> terms;  ///< By publication.

  /// A row is in the snapshot if any of these filters passes it, or there are none.
  [[nodiscard]] std::vector<std::uint32_t> row_filters() const;
};

using Survey = std::map<RelationId, PublishedTable>;
using Query = std::function<source::Result(const std::string& sql)>;

[[nodiscard]] Survey survey(const Query& query, int major_version, const std::vector<std::string>& publications);

struct Shape {
  std::shared_ptr<const Relation> relation;  ///< As the stream's Relation message would have it.
  bool keyed = false;                        ///< Its published columns tell its rows apart.
};

/// Throws `snapshot_failed` if publications disagree on a table's columns.
[[nodiscard]] std::map<RelationId, Shape> read_shapes(const Query& query, const Survey& tables);

}  // namespace spillway::snapshot
