#include "values/json_table.hpp"

#include <string>

namespace spillway::values {
namespace {

/// The cache starts afresh at this many columns and tables together, which take about 3 MB: dropped tables never say
/// so.
constexpr std::size_t max_weight = 25'000;

/// Quotes, a comma, and what a boolean, NULL or timestamp gains.
constexpr std::size_t bytes_around_a_value = 6;

JsonFragment name_of(const Relation& relation) {
  std::string json;
  JsonWriter out(json, 0);
  write_table_name(out, relation);
  return JsonFragment({json.data(), out.position()});
}

JsonFragment label_of(const Column& column) {
  std::string json;
  append_json_string(json, column.name);
  return JsonFragment(json + ':');
}

}  // namespace

void write_table_name(JsonWriter& out, const Relation& relation) {
  out.raw(R"("schema":)");
  out.string(relation.schema());
  out.raw(R"(,"table":)");
  out.string(relation.name());
}

JsonTable::JsonTable(const Relation& relation, JsonValues values)
    : version_(relation.version()), name_(name_of(relation)) {
  columns_.reserve(relation.columns().size());
  for (const Column& column : relation.columns()) {
    columns_.push_back({label_of(column), JsonValueWriter(*column.type, values)});
    overhead_ += columns_.back().label.view().size() + bytes_around_a_value;
  }
}

std::size_t JsonTable::estimate(const Row& row) const noexcept {
  std::size_t size = overhead_;
  for (const Value value : row) size += value.has_value() ? value.text().size() : 0;
  return size;
}

bool JsonTable::write_row(JsonWriter& out, const Row& row, Unchanged unchanged) const {
  bool any_unchanged = false;
  out.raw('{');
  for (auto next = row.begin(); next != row.end(); ++next) {
    const Value value = *next;
    const Member& member = columns_[next.column_index()];
    if (value.has_value()) [[likely]] {
      out.raw(member.label);
      member.value.write(out, value.text());
      out.raw(',');
    } else if (value.is_null()) {
      out.raw(member.label);
      out.raw("null,");
    } else if (value.state() == ValueState::unchanged) {
      any_unchanged = true;
      if (unchanged == Unchanged::omitted) continue;
      out.raw(member.label);
      out.raw(R"("__debezium_unavailable_value",)");
    }
  }
  out.close('}');
  return any_unchanged;
}

void JsonTables::find(const Relation& relation) {
  last_ = nullptr;
  auto found = tables_.find(relation.id());
  if (found != tables_.end() && found->second.version() != relation.version()) {
    weight_ -= found->second.width() + 1;
    tables_.erase(found);
    found = tables_.end();
  }
  if (found == tables_.end()) {
    if (weight_ >= max_weight) {
      tables_.clear();
      weight_ = 0;
    }
    found = tables_.try_emplace(relation.id(), relation, values_).first;
    weight_ += found->second.width() + 1;
  }
  last_ = &found->second;
}

}  // namespace spillway::values
