#include "assembly/assembler.hpp"

#include <fmt/format.h>
#include <spillway/error.hpp>
#include <spillway/size.hpp>

#include "pgoutput/decoder.hpp"
#include "pgoutput/encoder.hpp"
#include "pgoutput/wire.hpp"

namespace spillway::assembly {

using pgoutput::malformed;

Assembler::Assembler(Window& window, Catalog& catalog, Lsn start)
    : window_(window), catalog_(catalog), outbox_(window, start), start_(start), ordinary_(window) {}

Admission Assembler::accept(std::string_view message, Timestamp sent_at) {
  message_ = message;
  sent_at_ = sent_at;
  const auto framing = in_stream() ? pgoutput::Framing::streamed : pgoutput::Framing::plain;
  return std::visit([this](const auto& decoded) { return on(decoded); }, pgoutput::decode(message, framing));
}

void Assembler::reach(Lsn wal_end) noexcept {
  if (current_ != &ordinary_) outbox_.advance(std::min(wal_end, barrier_.value_or(wal_end)));
}

void Assembler::set_barrier(std::optional<Lsn> barrier) noexcept {
  barrier_ = barrier;
  held_ = false;
}

std::vector<Xid> Assembler::streamed_xids() const {
  std::vector<Xid> xids;
  xids.reserve(streams_.size());
  for (const auto& [xid, stream] : streams_) xids.push_back(xid);
  return xids;
}

std::uint64_t Assembler::streamed_bytes() const noexcept {
  std::uint64_t bytes = 0;
  for (const auto& [xid, stream] : streams_) bytes += stream->draft.size();
  return bytes;
}

void Assembler::start_over() noexcept {
  current_ = nullptr;
  ordinary_.draft.release();
  streams_.clear();
  types_.clear();
  start_ = outbox_.position();
}

void Assembler::rest() noexcept {
  if (current_ != &ordinary_) ordinary_.draft.release();
}

Admission Assembler::admission(Room room) const {
  if (room == Room::made) return Admission::accepted;
  if (room == Room::after_the_sink) return Admission::after_the_sink;
  // Streamed transactions may yet roll back, or fit one at a time.
  if (!streams_.empty()) return Admission::without_streaming;
  throw Error(
      ErrorCode::spill_exhausted,
      fmt::format("a transaction does not fit in max_inflight_lag ({}) and max_spill_bytes ({}) together. None of "
                  "it was delivered; raise either limit and start again",
                  format_size(window_.limits().memory), format_size(window_.limits().disk)));
}

// Transaction boundaries

Admission Assembler::on(const pgoutput::Begin& begin) {
  expect_no_transaction();
  if (is_held(begin.commit_lsn)) return Admission::after_the_barrier;
  if (const Room room = ordinary_.draft.open(++serial_, begin.xid); room != Room::made) return admission(room);
  ordinary_.is_duplicate = begin.commit_lsn < start_;
  ordinary_.announced = Announced::nothing;
  last_begun_ = begin.commit_lsn;
  last_commit_time_ = begin.commit_time;
  current_ = &ordinary_;
  return Admission::accepted;
}

Admission Assembler::on(const pgoutput::Commit& commit) {
  if (current_ != &ordinary_) malformed("a Commit came without a Begin");
  const Admission result = finish(ordinary_, commit);
  if (result == Admission::accepted) current_ = nullptr;
  return result;
}

Admission Assembler::on(const pgoutput::StreamStart& start) {
  expect_no_transaction();
  if (start.first_segment == streams_.contains(start.xid)) malformed("a streamed transaction began twice, or never");
  if (start.first_segment) {
    auto stream = std::make_unique<Incoming>(window_);
    const Room room = stream->draft.open(++serial_, start.xid);
    if (room != Room::made) return room == Room::none ? Admission::without_streaming : Admission::after_the_sink;
    streams_.emplace(start.xid, std::move(stream));
  }
  current_ = streams_.at(start.xid).get();
  return Admission::accepted;
}

Admission Assembler::on(const pgoutput::StreamStop& /*stop*/) {
  if (!in_stream()) malformed("a StreamStop came without a StreamStart");
  current_ = nullptr;
  return Admission::accepted;
}

Admission Assembler::on(const pgoutput::StreamCommit& commit) {
  expect_no_transaction();
  const auto stream = streams_.find(commit.xid);
  if (stream == streams_.end()) malformed("a StreamCommit names an unknown transaction");
  if (is_held(commit.commit.commit_lsn)) return Admission::after_the_barrier;
  stream->second->is_duplicate = commit.commit.commit_lsn < start_;
  const Admission result = finish(*stream->second, commit.commit);
  if (result == Admission::accepted) {
    relations_.promote(stream->second->relations);
    streams_.erase(stream);
  }
  return result;
}

Admission Assembler::on(const pgoutput::StreamAbort& abort) {
  expect_no_transaction();
  const auto stream = streams_.find(abort.xid);
  // PostgreSQL 18 aborts transactions that it never started, even with streaming off.
  if (stream == streams_.end()) return Admission::accepted;
  if (abort.subxid != abort.xid) return admission(stream->second->draft.roll_back(abort.subxid));
  streams_.erase(stream);
  return Admission::accepted;
}

Admission Assembler::finish(Incoming& incoming, const pgoutput::Commit& commit) {
  Draft& draft = incoming.draft;
  if (incoming.is_duplicate) {
    draft.release();
    return Admission::accepted;
  }
  if (incoming.announced != Announced::nothing && needs_review(draft.xid(), commit.commit_lsn)) {
    return Admission::after_review;
  }
  const bool is_in_view = treatments_.reviewed && treatments_.reviewed->sees(draft.xid());
  // Sinks may ask about the table too.
  if (incoming.announced == Announced::a_new_layout && !is_in_view) catalog_.await_visibility(draft.xid());
  if (!draft.confirm_subtransactions(catalog_)) return Admission::without_streaming;

  bool wanted = draft.has_messages();
  bindings_.clear();
  for (const auto& layout : draft.layouts()) {
    // Only now, since a type may have been made by this very transaction.
    if (layout->has_user_types) layout->relation = catalog_.describe(layout->relation, commit.commit_lsn);
    bindings_.push_back({layout->relation, treatments_.of(layout->relation->id())});
    wanted |= bindings_.back().treatment != Treatment::drop;
  }
  if (wanted && draft.has_changes()) {
    outbox_.put(draft, {draft.xid(), commit.commit_lsn, commit.end_lsn, commit.commit_time}, bindings_);
  } else {
    draft.release();
  }
  outbox_.advance(commit.end_lsn);
  last_commit_time_ = commit.commit_time;
  return Admission::accepted;
}

bool Assembler::needs_review(Xid xid, Lsn commit_lsn) {
  const std::optional<Visibility>& reviewed = treatments_.reviewed;
  if (!reviewed) return false;
  const bool has_come_into_view = !reviewed->sees(xid) && catalog_.await_visibility(xid);
  return has_come_into_view || commit_lsn >= reviewed->wal_end;
}

bool Assembler::is_held(Lsn commit_lsn) noexcept {
  if (!barrier_ || commit_lsn < *barrier_) return false;
  outbox_.advance(*barrier_);
  return held_ = true;
}

// Changes

Admission Assembler::on(const pgoutput::RowMessage& row) {
  Incoming& incoming = current();
  if (incoming.is_duplicate) return Admission::accepted;
  RelationCache::Entry& entry = announced(row.relation);
  Room room = incoming.draft.bind(entry);
  if (room == Room::made) room = incoming.draft.append({row.op, row.xid, entry.binding, row.tuples});
  return room == Room::made ? Admission::accepted : admission(room);
}

Admission Assembler::on(const pgoutput::TruncateMessage& truncate) {
  Incoming& incoming = current();
  if (incoming.is_duplicate) return Admission::accepted;
  pgoutput::TruncateMessage stored = truncate;
  stored.xid = Xid::none;
  for (RelationId& table : stored.relations) {
    RelationCache::Entry& entry = announced(table);
    if (const Room room = incoming.draft.bind(entry); room != Room::made) return admission(room);
    table = RelationId{entry.binding};
  }
  return admission(incoming.draft.append({Op::truncate, truncate.xid, 0, pgoutput::encode(stored)}));
}

Admission Assembler::on(const pgoutput::LogicalMessage& logical) {
  if (in_stream()) malformed("a logical message was streamed, so its savepoint is unknown");
  const Frame frame{.op = Op::message, .payload = message_};
  if (logical.message.transactional) {
    return current().is_duplicate ? Admission::accepted : admission(current().draft.append(frame));
  }

  expect_no_transaction();
  if (logical.lsn <= start_) return Admission::accepted;
  // The position stays put: the barrier may lie inside this record, and a start from there would skip it.
  if (barrier_ && logical.lsn > *barrier_) {
    held_ = true;
    return Admission::after_the_barrier;
  }
  Draft& draft = ordinary_.draft;
  Room room = draft.open(++serial_, Xid::none);
  if (room == Room::made) room = draft.append(frame);
  // It has no commit record. The last byte of its own sorts right, and is no other record's start.
  if (room == Room::made) outbox_.put(draft, {Xid::none, Lsn(logical.lsn.value() - 1), logical.lsn, sent_at_}, {});
  return admission(room);
}

// Descriptions

Admission Assembler::on(const pgoutput::Origin& origin) { return admission(current().draft.set_origin(origin.name)); }

Admission Assembler::on(const pgoutput::TypeMessage& type) {
  types_[type.id] = make_type(type);
  return Admission::accepted;
}

Admission Assembler::on(const pgoutput::RelationMessage& message) {
  Incoming& incoming = current();
  const auto relation = make_relation(message, types_);
  RelationCache& cache = relations_in_force();
  std::shared_ptr<Layout> layout = cache.matching(*relation);
  if (!layout) {
    // One layout of each table is free. A transaction pays for one that it supersedes, and a stream for its own.
    layout = relations_.matching(*relation);
    const RelationCache::Entry* const superseded = cache.find(message.id);
    std::size_t bytes = in_stream() ? 2 * sizeof(RelationCache::Entry) + (layout ? 0 : footprint(*relation)) : 0;
    if (!in_stream() && !incoming.is_duplicate && superseded != nullptr) {
      bytes = footprint(*superseded->layout->relation);
    }
    if (const Room room = bytes > 0 ? incoming.draft.hold_layout(bytes) : Room::made; room != Room::made) {
      return admission(room);
    }
  }
  cache.define(layout ? layout : std::make_shared<Layout>(relation), ++serial_);
  incoming.announced = std::max(incoming.announced, layout ? Announced::known_layouts : Announced::a_new_layout);
  types_.clear();
  return Admission::accepted;
}

RelationCache::Entry& Assembler::announced(RelationId table) {
  RelationCache::Entry* const entry = relations_in_force().find(table);
  if (entry == nullptr) malformed("a change came before its Relation");
  return *entry;
}

Assembler::Incoming& Assembler::current() {
  if (current_ == nullptr) malformed("a change came outside any transaction");
  return *current_;
}

void Assembler::expect_no_transaction() const {
  if (current_ != nullptr) malformed("a transaction began or ended inside another");
}

}  // namespace spillway::assembly
