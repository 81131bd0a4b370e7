#include "simulation/walsender.hpp"

#include "pgoutput/encoder.hpp"

namespace spillway::simulation {

using namespace pgoutput;
using Kind = Record::Kind;

Walsender::Walsender(World& world, const History& history, Lsn start, bool streaming)
    : world_(world),
      history_(history),
      start_(start),
      block_(streaming ? static_cast<Odds>(world.between(1, 12)) : Odds::never) {}

const Packet& Walsender::peek() {
  while (packets_.empty()) {
    const bool is_idle = next_record_ == history_.wal.size();
    if (!is_idle) {
      const Record& record = history_.wal[next_record_++];
      decode(record);
      decoded_to_ = record.end;
    }
    if (is_idle || world_.happens(keepalive_)) packets_.push_back({.wal_end = decoded_to_});
  }
  return packets_.front();
}

void Walsender::decode(const Record& record) {
  const bool is_wanted = record.start >= start_;
  if (record.kind == Kind::lone_message && is_wanted) {
    send(LogicalMessage{.lsn = record.end, .message = {"lone", record.body, false}});
  }
  if (record.kind == Kind::lone_message || record.kind == Kind::unpublished) return;

  const Transaction::Header& header = history_.transactions[record.transaction].header;
  Decoded& decoded = open_[record.transaction];
  if (record.kind == Kind::change) {
    decoded.unsent.push_back(&record);
    if (is_wanted && world_.happens(block_)) stream_block(decoded, header);
  } else if (record.kind == Kind::rollback_to_savepoint) {
    roll_back(record, header.xid);
  } else {
    if (record.kind == Kind::commit && is_wanted) commit(decoded, header);
    // PostgreSQL 18 also aborts transactions that it never started.
    if (record.kind == Kind::abort && (decoded.is_streamed || world_.one_in(4))) abort_stream(header.xid, header.xid);
    open_.erase(record.transaction);
  }
}

void Walsender::roll_back(const Record& record, Xid xid) {
  Decoded& decoded = open_[record.transaction];
  std::erase_if(decoded.unsent, [&](const Record* change) { return change->xid == record.xid; });
  if (decoded.is_streamed ? !world_.happens(lost_abort_) : world_.one_in(20)) abort_stream(xid, record.xid);
}

void Walsender::commit(Decoded& decoded, const Transaction::Header& header) {
  const Commit commit{header.commit_lsn, header.end_lsn, header.commit_time};
  if (decoded.is_streamed) {
    if (!decoded.unsent.empty() || world_.one_in(2)) stream_block(decoded, header);
    send(StreamCommit{header.xid, commit});
    for (Announced& table : announced_) table.to_all |= table.to_streams.erase(header.xid) > 0;
  } else if (!decoded.unsent.empty() || world_.one_in(2)) {
    send(Begin{header.commit_lsn, header.commit_time, header.xid});
    if (!header.origin.empty()) send(Origin{.name = header.origin});
    send_changes(decoded, Xid::none);
    send(commit);
  }
}

void Walsender::stream_block(Decoded& decoded, const Transaction::Header& header) {
  const bool is_first = !std::exchange(decoded.is_streamed, true);
  send(StreamStart{header.xid, is_first});
  if (is_first && !header.origin.empty()) send(Origin{.name = header.origin});
  send_changes(decoded, header.xid);
  send(StreamStop{});
}

void Walsender::abort_stream(Xid xid, Xid subxid) {
  send(StreamAbort{xid, subxid});
  for (Announced& table : announced_) table.to_streams.erase(xid);
}

void Walsender::send_changes(Decoded& decoded, Xid stream) {
  for (const Record* change : std::exchange(decoded.unsent, {})) {
    const Xid subxid = stream == Xid::none ? Xid::none : change->xid;
    for (const Table& table : change->tables) announce(table, stream, subxid);
    if (change->op == Op::message) {
      send(LogicalMessage{stream, change->end, {"box", change->body, true}});
    } else if (change->op == Op::truncate) {
      TruncateMessage truncate{.xid = subxid, .cascade = change->tables.size() > 1};
      for (const Table& table : change->tables) truncate.relations.push_back(table.id());
      send(truncate);
    } else {
      send(RowMessage{change->op, subxid, change->tables.front().id(), change->tuples});
    }
  }
}

void Walsender::announce(const Table& table, Xid stream, Xid subxid) {
  Announced& announced = announced_[table.index];
  if (announced.version != table.version || world_.happens(invalidation_)) announced = {table.version};
  const bool is_news =
      stream == Xid::none ? !std::exchange(announced.to_all, true) : announced.to_streams.insert(stream).second;
  if (!is_news) return;

  constexpr std::array<std::string_view, 5> names{"id", "body", "a", "b", "c"};
  RelationMessage relation{.xid = subxid, .id = table.id(), .schema = "public", .name = names[2 + table.index]};
  for (std::size_t i = 0; i < table.column_count(); ++i) {
    relation.attributes.push_back({i == 0, names[i], TypeId::text});
  }
  if (table.has_user_type()) {
    relation.attributes.back().type = Table::user_type;
    send(TypeMessage{subxid, Table::user_type, "public", "mood"});
  }
  send(relation);
}

void Walsender::send(const AnyMessage& message) {
  if (world_.happens(keepalive_)) packets_.push_back({.wal_end = decoded_to_});
  packets_.push_back({encode(message)});
}

}  // namespace spillway::simulation
