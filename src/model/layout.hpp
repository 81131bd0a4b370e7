#pragma once

#include <cstddef>

#include <spillway/relation.hpp>

namespace spillway::model {

/// True if a `SchemaChange` between the two would be empty.
[[nodiscard]] bool same_layout(const Relation& a, const Relation& b) noexcept;

/// About how much memory a relation takes.
[[nodiscard]] std::size_t footprint(const Relation& relation) noexcept;

}  // namespace spillway::model
