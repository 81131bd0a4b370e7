#include "sinks/sql/table_registry.hpp"

#include <fmt/format.h>
#include <spdlog/logger.h>

#include "sinks/sql/table_shaper.hpp"

namespace spillway::sql {

TableRegistry::TableRegistry(Stream& stream, const MirrorOptions& options, Database& database, Ledger& ledger,
                             Catalog& source)
    : stream_(stream), options_(options), database_(database), ledger_(ledger), source_(source) {
  for (const auto& [id, record] : ledger_.records()) {
    if (record.source.name.empty()) continue;
    occupants_[place_of(options_.target_of(record.source))] = id;
    if (record.needs_copy) stream_.request_snapshot({record.source});
  }
}

std::unique_ptr<TableWriter> TableRegistry::open(const Relation& relation, const SchemaChange* change,
                                                 Purpose purpose) {
  const TableName& name = relation.table_name();
  const TableName target = options_.target_of(name);
  refuse_reserved(relation, target);

  const auto found = ledger_.records().find(relation.id());
  const bool known = found != ledger_.records().end();
  TableRecord record = known ? found->second : TableRecord{.id = relation.id()};
  const bool renamed = known && record.source != name;
  bool lost_rows = take_over(relation, target, purpose);
  if (renamed) lost_rows = !follow_rename(record, target);
  occupants_[place_of(target)] = relation.id();

  TableShaper table(database_, source_, relation, target);
  lost_rows |= known && !table.exists();
  if (purpose == Purpose::reset) record.needs_copy = lost_rows = false;
  const bool awaits_copy = record.needs_copy || lost_rows;

  bool complete = true;
  if (table.exists()) {
    const bool keeps_rows = purpose == Purpose::change && !awaits_copy;
    complete = table.alter(change, keeps_rows ? std::optional(record.mark) : std::nullopt);
  } else if (!awaits_copy) {
    table.create();
  }
  if (!known || change != nullptr || purpose != Purpose::change) record.mark = table.mark();
  record.source = name;
  ledger_.store(record);

  if (!complete) {
    copy_again(record.id, "its columns have changed, and the source's catalog does not tell what older rows now hold");
  } else if (record.needs_copy ? renamed : lost_rows) {
    copy_again(record.id, "the target lacks its rows");
  }
  return awaits_copy || !complete ? nullptr : table.writer();
}

void TableRegistry::copy_again(RelationId table, std::string_view reason) {
  TableRecord record = ledger_.records().at(table);
  record.needs_copy = true;
  ledger_.store(record);
  stream_.options().logger->warn("copying {} again: {}", record.source.to_string(), reason);
  stream_.request_snapshot({record.source});
}

std::string TableRegistry::place_of(const TableName& target) const { return database_.fold(quote(target)); }

void TableRegistry::refuse_reserved(const Relation& relation, const TableName& target) {
  for (const TableName& own : Ledger::tables(options_.checkpoint_table)) {
    if (place_of(own) != place_of(target)) continue;
    throw Error(ErrorCode::schema_conflict,
                fmt::format("the source publishes {}, whose copy would be the mirror's own table {}. Take it out of "
                            "the publication, or choose another checkpoint table",
                            relation.qualified_name(), quote(own)));
  }
  if (database_.is_source(source_) && source_.publishes(target)) {
    throw Error(ErrorCode::schema_conflict,
                fmt::format("the target is the source database, which publishes {}: rows written there would come "
                            "back without end. Choose another target",
                            quote(target)));
  }
}

/// False if the table's rows cannot be brought along.
bool TableRegistry::follow_rename(const TableRecord& record, const TableName& target) {
  if (record.source.name.empty()) return false;
  const TableName old = options_.target_of(record.source);
  if (place_of(old) == place_of(target)) return true;
  occupants_.erase(place_of(old));
  if (!database_.inspect(old)) return true;
  if (database_.inspect(target)) {
    throw Error(ErrorCode::schema_conflict,
                fmt::format("the source table whose copy is {0} was renamed, but the target already has a table {1}. "
                            "Drop or rename {1} in the target",
                            quote(old), quote(target)));
  }
  database_.make_room_for(target);
  database_.rename(old, target);
  return true;
}

/// Takes `target` from the source table that had it before. True if there was one.
bool TableRegistry::take_over(const Relation& relation, const TableName& target, Purpose purpose) {
  const auto occupant = occupants_.find(place_of(target));
  if (occupant == occupants_.end() || occupant->second == relation.id()) return false;
  TableRecord other = ledger_.records().at(occupant->second);

  if (other.source != relation.table_name() && source_.publishes(other.source)) {
    throw Error(ErrorCode::schema_conflict,
                fmt::format("{} and {} would both be copied to {}, as their names collide in the target, by letter "
                            "case for example. Rename or unpublish one, or set target_of",
                            other.source.to_string(), relation.qualified_name(), quote(target)));
  }
  if (TableShaper table(database_, source_, relation, target); purpose != Purpose::reset && table.has_rows()) {
    table.conflict("it has replaced a table of the same name, whose rows the target still holds",
                   "Empty or rename the target's table");
  }
  other.source = {.schema = {}, .name = {}};
  ledger_.store(other);
  return true;
}

}  // namespace spillway::sql
