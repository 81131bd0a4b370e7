#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include <spillway/relation.hpp>

#include "pgoutput/messages.hpp"

namespace spillway::assembly {

/// A table's layout, shared by every transaction that the server sent it for.
struct Layout {
  explicit Layout(std::shared_ptr<const Relation> announced) noexcept;

  /// Replaced when the catalog has more to say about the columns' types.
  std::shared_ptr<const Relation> relation;
  bool has_user_types;
};

/// The layouts in force: for ordinary transactions, or inside one streamed transaction.
class RelationCache {
 public:
  struct Entry {
    std::shared_ptr<Layout> layout{};
    std::uint64_t announced_at = 0;  ///< Orders Relation messages across caches.
    std::uint64_t bound_by = 0;      ///< The serial number of the last transaction to use this layout...
    std::uint32_t binding = 0;       ///< ...and its index there.
  };

  /// Null if the table was never announced.
  [[nodiscard]] Entry* find(RelationId id) noexcept {
    if (last_ == nullptr || last_id_ != id) {
      const auto found = entries_.find(id);
      last_ = found == entries_.end() ? nullptr : &found->second;
      last_id_ = id;
    }
    return last_;
  }

  /// The table's layout if it is the same as `relation`'s: servers repeat themselves often.
  [[nodiscard]] std::shared_ptr<Layout> matching(const Relation& relation) noexcept;

  void define(const std::shared_ptr<Layout>& layout, std::uint64_t announced_at);

  /// Takes over a committed stream's layouts, unless newer ones are here: the server now counts them as sent.
  void promote(const RelationCache& streamed);

  void forget(RelationId id) noexcept;

  [[nodiscard]] const std::unordered_map<RelationId, Entry>& entries() const noexcept { return entries_; }

 private:
  std::unordered_map<RelationId, Entry> entries_;
  Entry* last_ = nullptr;
  RelationId last_id_{};
};

/// About how much memory a relation takes.
[[nodiscard]] std::size_t footprint(const Relation& relation) noexcept;

/// The types named by Type messages, by the OID that columns give.
using AnnouncedTypes = std::unordered_map<TypeId, std::shared_ptr<const Type>>;

[[nodiscard]] std::shared_ptr<const Type> make_type(const pgoutput::TypeMessage& message);
[[nodiscard]] std::shared_ptr<const Relation> make_relation(const pgoutput::RelationMessage& message,
                                                            const AnnouncedTypes& types);

}  // namespace spillway::assembly
