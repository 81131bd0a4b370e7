#include "model/table_book.hpp"

#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "model/fields.hpp"
#include "model/hash.hpp"

namespace spillway::model {
namespace {

constexpr std::string_view layout_key = "table=";
constexpr std::string_view copy_key = "copy=";
constexpr std::string_view awaiting = "awaiting";

void write_layout(std::string& text, const Relation& relation) {
  const auto out = std::back_inserter(text);
  fmt::format_to(out, " {}{}:{}:{}:{}:", layout_key, raw(relation.id()), escape(relation.schema()),
                 escape(relation.name()), raw(relation.identity()));
  std::string_view comma;
  for (const Column& column : relation.columns()) {
    fmt::format_to(out, "{}{}/{}/{}/{}", std::exchange(comma, ","), escape(column.name), raw(column.type_id),
                   column.type_modifier, column.key ? "k" : "");
  }
}

TableNote read_layout(std::string_view text) {
  const auto fields = exact_fields(text, ':', 5);
  if (fields[3].size() != 1 || fields[3].find_first_of("difn") != 0) damaged();
  std::vector<Column> columns;
  for (const std::string_view column : split(fields[4], ',')) {
    const auto parts = exact_fields(column, '/', 4);
    columns.push_back(
        {unescape(parts[0]), TypeId{number<std::uint32_t>(parts[1])}, number<std::int32_t>(parts[2]), parts[3] == "k"});
  }
  const RelationId id{number<std::uint32_t>(fields[0])};
  return {id, std::make_shared<const Relation>(id, unescape(fields[1]), unescape(fields[2]),
                                               ReplicaIdentity{fields[3].front()}, std::move(columns))};
}

void write_copy(std::string& text, RelationId table, const TableCopy& copy) {
  const auto out = std::back_inserter(text);
  fmt::format_to(out, " {}{}:{}:", copy_key, raw(table),
                 copy.awaits_reset ? std::string(awaiting) : fmt::format("{:x}", copy.membership));
  std::string_view comma;
  for (const auto& [id, part] : copy.parts) {
    fmt::format_to(out, "{}{}", std::exchange(comma, ","), raw(id));
    if (part.attachment != 0) fmt::format_to(out, "@{}", part.attachment);
    if (part.done) continue;
    fmt::format_to(out, "/{}/{}", part.filenode, part.horizon);
    for (const PageRange& range : part.copied) fmt::format_to(out, "/{}-{}", range.first, range.end);
  }
}

TableNote read_copy(std::string_view text) {
  const auto fields = exact_fields(text, ':', 3);
  TableCopy copy{.awaits_reset = fields[1] == awaiting};
  if (!copy.awaits_reset) copy.membership = number<std::uint64_t>(fields[1], 16);
  for (const std::string_view entry : split(fields[2], ',')) {
    const auto pieces = split(entry, '/');
    if (pieces.empty() || pieces.size() == 2) damaged();
    const std::size_t at = pieces[0].find('@');
    PartCopy& part =
        copy.parts[RelationId{number<std::uint32_t>(pieces[0].substr(0, at))}] = {.done = pieces.size() == 1};
    if (at != std::string_view::npos) part.attachment = number<std::uint64_t>(pieces[0].substr(at + 1));
    if (part.done) continue;
    part.filenode = number<std::uint32_t>(pieces[1]);
    part.horizon = number<std::uint64_t>(pieces[2]);
    for (std::size_t i = 3; i < pieces.size(); ++i) {
      const auto ends = exact_fields(pieces[i], '-', 2);
      part.copied.push_back({number<std::uint32_t>(ends[0]), number<std::uint32_t>(ends[1])});
    }
  }
  return {RelationId{number<std::uint32_t>(fields[0])}, std::make_shared<const TableCopy>(std::move(copy))};
}

}  // namespace

void Tables::apply(const TableNote& note) {
  if (const auto* layout = std::get_if<TableNote::Layout>(&note.entry)) {
    layouts.erase(note.table);
    if (*layout) layouts.emplace(note.table, *layout);
  } else if (const auto* copy = std::get_if<TableNote::Copy>(&note.entry)) {
    copies.erase(note.table);
    if (*copy) copies.emplace(note.table, **copy);
  } else {
    const PartNote& part = *std::get<TableNote::Part>(note.entry);
    copies.at(note.table).parts[part.id] = part.copy;
  }
}

bool Tables::copies_done() const noexcept {
  return std::all_of(copies.begin(), copies.end(), [](const auto& copy) { return copy.second.done(); });
}

std::shared_ptr<const TableBook> TableBook::parse(std::string_view text) {
  Tables tables;
  for (const std::string_view entry : split(trim(text), ' ')) {
    if (entry.starts_with(layout_key)) {
      tables.apply(read_layout(entry.substr(layout_key.size())));
    } else if (entry.starts_with(copy_key)) {
      tables.apply(read_copy(entry.substr(copy_key.size())));
    } else {
      damaged();
    }
  }
  return std::make_shared<const TableBook>(std::move(tables));
}

const std::string& TableBook::text() const {
  write_once();
  return text_;
}

std::uint64_t TableBook::text_hash() const {
  write_once();
  return text_hash_;
}

void TableBook::write_once() const {
  std::call_once(written_, [this] {
    std::string text;
    for (const auto& [id, layout] : tables_.layouts) write_layout(text, *layout);
    for (const auto& [id, copy] : tables_.copies) write_copy(text, id, copy);
    text_hash_ = hash(text);
    text_ = std::move(text);
  });
}

}  // namespace spillway::model
