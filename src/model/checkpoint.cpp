#include <spillway/checkpoint.hpp>

#include <fmt/format.h>

#include "model/fields.hpp"
#include "model/hash.hpp"
#include "model/table_book.hpp"

namespace spillway {
namespace {

constexpr std::string_view magic = "spillway-checkpoint-";
constexpr std::string_view version = "1";
constexpr std::string_view check_key = " check=";
constexpr std::size_t check_digits = 16;

std::string_view value_of(std::string_view field, std::string_view key) {
  if (!field.starts_with(key)) model::damaged();
  return field.substr(key.size());
}

Lsn position_of(std::string_view field, std::string_view key) {
  if (const auto position = model::parse_lsn(value_of(field, key))) return *position;
  model::damaged();
}

}  // namespace

Checkpoint::Checkpoint(SourceIdentity source, Lsn position, Lsn data_position,
                       std::shared_ptr<const model::TableBook> tables)
    : source_(std::move(source)),
      position_(position),
      data_position_(data_position),
      tables_(tables ? std::move(tables) : std::make_shared<const model::TableBook>()) {}

std::string Checkpoint::head() const {
  const std::string fields =
      fmt::format("{}{} position={} data={} system={} timeline={} database={} slot={}", magic, version,
                  position_.to_string(), data_position_.to_string(), source_.system_id, source_.timeline,
                  model::escape(source_.database), model::escape(source_.slot));
  return fmt::format("{}{}{:0{}x}", fields, check_key, model::hash(fields, tables_->text_hash()), check_digits);
}

const std::string& Checkpoint::body() const { return tables_->text(); }

Checkpoint Checkpoint::parse(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  text = model::trim(text);
  if (text.empty()) model::damaged("it is empty");
  if (!text.starts_with(magic)) model::damaged("it is not a Spillway checkpoint");
  const std::size_t check_at = text.find(check_key);
  const std::size_t body_at = check_at + check_key.size() + check_digits;
  if (text.substr(magic.size(), text.find(' ') - magic.size()) != version) {
    model::damaged("its format version is unknown; if a later release of Spillway wrote it, upgrade");
  }
  if (check_at == std::string_view::npos || body_at > text.size()) model::damaged("it is cut short");

  const std::string_view head = text.substr(0, check_at);
  const std::string_view body = text.substr(body_at);
  if (model::number<std::uint64_t>(text.substr(check_at + check_key.size(), check_digits), 16) !=
      model::hash(head, model::hash(body))) {
    model::damaged("its checksum does not match");
  }
  const auto fields = model::exact_fields(head, ' ', 7);
  return {SourceIdentity{.system_id = model::number<std::uint64_t>(value_of(fields[3], "system=")),
                         .timeline = model::number<std::uint32_t>(value_of(fields[4], "timeline=")),
                         .database = model::unescape(value_of(fields[5], "database=")),
                         .slot = model::unescape(value_of(fields[6], "slot="))},
          position_of(fields[1], "position="), position_of(fields[2], "data="), model::TableBook::parse(body)};
}

}  // namespace spillway
