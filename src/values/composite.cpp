#include <spillway/composite.hpp>

#include <fmt/format.h>
#include <spillway/error.hpp>

#include "values/literals.hpp"

namespace spillway {

Composite::Composite(const Value& value) : whole_(value.part({}, value.type())) {
  values::RecordReader reader(value.text());
  if (type().kind != Type::Kind::composite) value.fail("it is not of a composite type that the catalog describes");
  fields_.reserve(type().fields.size());
  while (size() < type().fields.size()) {
    const auto cell = reader.next();
    if (!cell) break;
    fields_.push_back(cell->state == ValueState::null ? std::nullopt : std::optional<std::string>(cell->text));
  }
  if (size() != type().fields.size() || !reader.finish()) {
    value.fail("its fields are not those that its type has today; only text() is available");
  }
}

Value Composite::operator[](std::size_t position) const {
  if (position >= size()) fail_without(fmt::format("at position {}", position));
  const auto& text = fields_[position];
  return whole_.part(text ? Cell{*text, ValueState::present} : Cell{{}, ValueState::null},
                     *type().fields[position].type);
}

Value Composite::operator[](std::string_view field) const {
  if (const auto value = find(field)) return *value;
  fail_without(fmt::format("\"{}\"", field));
}

std::optional<Value> Composite::find(std::string_view field) const {
  for (std::size_t position = 0; position < size(); ++position) {
    if (type().fields[position].name == field) return (*this)[position];
  }
  return std::nullopt;
}

void Composite::fail_without(std::string_view wanted) const {
  std::vector<std::string_view> names;
  for (const Type::Field& field : type().fields) names.push_back(field.name);
  throw Error(ErrorCode::invalid_argument,
              fmt::format("this {} in column \"{}\" of {} has no field {}; it has: {}", type().name,
                          whole_.column().name, whole_.relation().qualified_name(), wanted, fmt::join(names, ", ")));
}

void detail::fail_tuple_size(const Value& composite, std::size_t tuple_size) {
  composite.fail(fmt::format("it has {} fields and the tuple has {}", composite.type().fields.size(), tuple_size));
}

void detail::fail_tuple_size(const Row& row, std::size_t tuple_size) {
  throw Error(ErrorCode::conversion_failed,
              fmt::format("this row of {} has {} columns and the tuple has {}; to ignore some, read columns by name",
                          row.relation().qualified_name(), row.size(), tuple_size));
}

}  // namespace spillway
