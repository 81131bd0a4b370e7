#include <spillway/row.hpp>

#include <vector>

#include <fmt/format.h>
#include <spillway/error.hpp>

namespace spillway {

std::optional<Value> Row::find(std::string_view column) const noexcept {
  for (const std::uint16_t index : indexes_) {
    if (relation_->columns()[index].name == column) return Value(cells_[index], *relation_, index);
  }
  return std::nullopt;
}

Value Row::operator[](std::string_view column) const {
  if (const auto value = find(column)) return *value;
  std::vector<std::string_view> names;
  for (const Value value : *this) names.push_back(value.column().name);
  throw Error(ErrorCode::invalid_argument, fmt::format("this row of {} has no column \"{}\"; it has: {}",
                                                       relation_->qualified_name(), column, fmt::join(names, ", ")));
}

void Row::fail_at(std::size_t position) const {
  throw Error(ErrorCode::invalid_argument, fmt::format("this row of {} has {} columns, so none at position {}",
                                                       relation_->qualified_name(), size(), position));
}

}  // namespace spillway
