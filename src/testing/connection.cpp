#include "testing/connection.hpp"

#include <array>
#include <limits>

#include <spillway/error.hpp>

namespace spillway::testing {
namespace {

constexpr std::uint64_t plenty = std::numeric_limits<std::uint64_t>::max() / 4;

void require(bool accepted) {
  if (!accepted) throw Error(ErrorCode::protocol_violation, "the assembler held back a scripted message");
}

}  // namespace

Connection::Connection(assembly::Gauges& gauges, spill::Storage& storage, Lsn start)
    : window_({.memory = plenty, .disk = plenty, .files = plenty}, gauges, storage),
      assembler_(window_, *this, start) {}

assembly::Batches Connection::receive(const Record& record) {
  record.header.snapshot ? receive_snapshot(record) : receive_transaction(record);
  if (assembler_.outbox().is_position_news()) assembler_.outbox().post_position();
  return assembler_.outbox().take_all();
}

void Connection::receive_transaction(const Record& record) {
  tables_ = record.tables;
  for (const std::string& message : record.messages) {
    const bool is_commit = &message == &record.messages.back();
    // Asking for all of the window spills whatever is open.
    if (is_commit && record.spill) static_cast<void>(window_.make_room(plenty));
    require(assembler_.accept(message, record.header.commit_time) == assembly::Admission::accepted);
  }
  assembler_.reach(record.header.end_lsn);
}

void Connection::receive_snapshot(const Record& record) {
  using assembly::Room;
  assembly::Outbox& outbox = assembler_.outbox();
  if (record.header.end_lsn <= outbox.position()) return;
  assembly::Draft draft(window_);
  require(draft.open(0, Xid::none) == Room::made && draft.append({.op = Op::reset}) == Room::made);
  for (const std::string& line : record.messages) {
    require(draft.append({.op = Op::read, .payload = line}) == Room::made);
  }
  std::array bindings{
      assembly::Binding{record.tables.front().relation().shared_from_this(), assembly::Treatment::backfill}};
  outbox.put(draft, record.header, bindings);
  outbox.post_position().completes_snapshot = true;
}

std::optional<std::vector<Xid>> Connection::rolled_back_among(std::span<const Xid> /*subxids*/) {
  return std::vector<Xid>();
}

std::shared_ptr<const Relation> Connection::describe(const std::shared_ptr<const Relation>& relation,
                                                     Lsn /*commit_lsn*/) {
  for (const Table& table : tables_) {
    const Relation& scripted = table.relation();
    if (scripted.id() == relation->id() && same_layout(scripted, *relation)) return scripted.shared_from_this();
  }
  return relation;
}

}  // namespace spillway::testing
