#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include <spillway/relation.hpp>

#include "source/side_connection.hpp"

namespace spillway::source {

/// Looks up the types that are not built in, and remembers them.
class TypeCatalog {
 public:
  explicit TypeCatalog(SideConnection& side) noexcept : side_(side) {}

  /// The relation with its columns' types as the catalog has them, no earlier than `position`. Returns `relation`
  /// itself if that changes nothing.
  [[nodiscard]] std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn position);

 private:
  std::shared_ptr<const Type> find(TypeId id);
  std::shared_ptr<const Type> look_up(TypeId id);
  /// The stream says nothing when a composite type is altered.
  void forget_if_composites_changed();

  SideConnection& side_;
  std::unordered_map<TypeId, std::shared_ptr<const Type>> types_;
  std::set<std::uint32_t> composite_relations_;
  std::string composites_state_;
  Lsn composites_checked_at_;
};

}  // namespace spillway::source
