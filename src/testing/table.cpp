#include <algorithm>
#include <atomic>

#include <fmt/format.h>
#include <spillway/error.hpp>
#include <spillway/testing_script.hpp>

#include "model/builtin_types.hpp"

namespace spillway::testing {
namespace {

std::uint32_t next_oid() noexcept {
  static std::atomic<std::uint32_t> next{16'384};  // where PostgreSQL starts to number users' objects
  return next++;
}

std::shared_ptr<Type> user_type(std::string name, Type::Kind kind) {
  return std::make_shared<Type>(Type{TypeId{next_oid()}, "public", std::move(name), kind});
}

std::vector<Column> columns_of(const TableLayout& table) {
  std::vector<Column> columns;
  for (const auto& [name, type] : table.columns) {
    columns.push_back({name, type.type()->id, -1, table.identity == ReplicaIdentity::full, type.type()});
  }
  for (const std::string& name : table.key) {
    const auto column = std::find_if(columns.begin(), columns.end(), [&](const Column& c) { return c.name == name; });
    if (column == columns.end()) {
      throw Error(ErrorCode::invalid_argument, fmt::format("the key of {} names no column: \"{}\"", table.name, name));
    }
    column->key = table.identity != ReplicaIdentity::nothing;
  }
  return columns;
}

}  // namespace

ColumnType::ColumnType(TypeId builtin) : type_(model::builtin_type(builtin)) {
  if (!type_) type_ = std::make_shared<const Type>(Type{builtin, "pg_catalog", {}, Type::Kind::scalar});
}

ColumnType ColumnType::array_of(const ColumnType& element) {
  std::string name = '_' + element.type_->name;
  if (auto builtin = model::builtin_type(name); builtin && builtin->element == element.type_) {
    return ColumnType(builtin);
  }
  const auto array = user_type(std::move(name), Type::Kind::array);
  array->element = element.type_;
  return ColumnType(array);
}

ColumnType ColumnType::enumeration(std::string name) {
  return ColumnType(user_type(std::move(name), Type::Kind::enumeration));
}

ColumnType ColumnType::composite(std::string name, const std::vector<std::pair<std::string, ColumnType>>& fields) {
  const auto composite = user_type(std::move(name), Type::Kind::composite);
  for (const auto& [field, type] : fields) composite->fields.push_back({field, type.type_});
  return ColumnType(composite);
}

Table::Table(const TableLayout& layout) : Table(RelationId{next_oid()}, layout) {}

Table::Table(RelationId id, const TableLayout& layout)
    : relation_(std::make_shared<const Relation>(id, layout.schema, layout.name, layout.identity, columns_of(layout))) {
}

}  // namespace spillway::testing
