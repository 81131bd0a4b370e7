#include "model/layout.hpp"

#include <algorithm>

namespace spillway::model {

bool same_layout(const Relation& a, const Relation& b) noexcept {
  const auto same_column = [](const Column& x, const Column& y) {
    return x.name == y.name && x.type_id == y.type_id && x.type_modifier == y.type_modifier && x.key == y.key;
  };
  return a.schema() == b.schema() && a.name() == b.name() && a.identity() == b.identity() &&
         std::equal(a.columns().begin(), a.columns().end(), b.columns().begin(), b.columns().end(), same_column);
}

std::size_t footprint(const Relation& relation) noexcept {
  std::size_t bytes = 2 * sizeof(Relation);
  for (const Column& column : relation.columns()) bytes += sizeof(Column) + column.name.size() + 4;
  return bytes;
}

}  // namespace spillway::model
