#include "simulation/history.hpp"

#include <array>

#include "pgoutput/encoder.hpp"

namespace spillway::simulation {
namespace {

using Kind = Record::Kind;
using pgoutput::TupleKind;

/// Bodies are slices of this.
std::string_view noise() {
  static const std::string text = [] {
    std::string bytes(256 * 1024, '\0');
    std::generate(bytes.begin(), bytes.end(),
                  [engine = std::mt19937()]() mutable { return static_cast<char>(engine()); });
    return bytes;
  }();
  return text;
}

std::string encode_tuples(const Record& row) {
  std::vector<Cell> cells(row.tables.front().column_count(), Cell{{}, ValueState::null});
  cells[0] = {row.id, ValueState::present};
  const std::string old_key = row.op == Op::update ? encode_tuple(TupleKind::old_key, cells) : "";
  cells[1] = {row.body, ValueState::present};
  return old_key + encode_tuple(row.op == Op::remove ? TupleKind::old_row : TupleKind::after, cells);
}

class Author {
 public:
  Author(World& world, std::uint64_t memory, bool with_messages)
      : world_(world), memory_(memory), with_messages_(with_messages) {}

  History write() && {
    const std::size_t concurrency = world_.between(1, 5);
    const std::size_t length = world_.between(20, 220);
    while (history_.wal.size() < length) {
      const std::size_t session = world_.below(concurrency);
      if (session >= sessions_.size()) {
        begin();
      } else if (!act(sessions_[session])) {
        sessions_.erase(sessions_.begin() + static_cast<std::ptrdiff_t>(session));
      }
      if (world_.one_in(30)) log({.kind = Kind::unpublished});
      if (with_messages_ && world_.one_in(30)) emit_lone_message();
      if (world_.happens(alteration_)) versions_[world_.below(table_count)] = world_.below(Table::versions);
    }
    while (!sessions_.empty() && !world_.one_in(5)) {
      commit(sessions_.back());
      sessions_.pop_back();
    }
    return std::move(history_);
  }

 private:
  using Versions = std::array<std::size_t, table_count>;

  struct Session {
    std::size_t transaction;
    std::uint64_t statements_left;
    Versions versions;  ///< They may lag, so that concurrent transactions see different layouts.
    /// The top level and each open savepoint: its own xid, and then those of the savepoints released into it.
    std::vector<std::vector<Xid>> levels;
  };

  Xid new_xid() { return Xid{++last_xid_ == 0 ? ++last_xid_ : last_xid_}; }
  Work& work_of(const Session& session) { return history_.transactions[session.transaction]; }

  const Record& log(Record record) {
    record.start = history_.wal.empty() ? History::start : history_.end();
    record.end = Lsn(record.start.value() + 8 * world_.between(1, 3));
    return history_.wal.emplace_back(std::move(record));
  }

  void begin() {
    constexpr std::array<std::string_view, 3> origins{"", "east", "an origin with a rather long name"};
    const Xid xid = new_xid();
    const std::uint64_t statements = world_.happens(long_transaction_) ? world_.between(10, 90) : world_.below(4);
    sessions_.push_back({history_.transactions.size(), statements, versions_, {{xid}}});
    history_.transactions.push_back(
        {{.xid = xid, .origin = origins[world_.happens(origin_) ? world_.between(1, 2) : 0]}});
  }

  /// False once the transaction has ended.
  bool act(Session& session) {
    if (session.statements_left-- == 0) {
      if (world_.one_in(6)) {
        log({.kind = Kind::abort, .transaction = session.transaction});
      } else {
        commit(session);
      }
      return false;
    }
    while (world_.happens(savepoint_)) session.levels.push_back({new_xid()});
    change(session);
    while (session.levels.size() > 1 && world_.one_in(3)) leave_savepoint(session);
    return true;
  }

  void leave_savepoint(Session& session) {
    const std::vector<Xid> xids = std::move(session.levels.back());
    session.levels.pop_back();
    if (world_.one_in(2)) {
      session.levels.back().insert(session.levels.back().end(), xids.begin(), xids.end());
      return;
    }
    for (auto xid = xids.rbegin(); xid != xids.rend(); ++xid) {
      log({.kind = Kind::rollback_to_savepoint, .transaction = session.transaction, .xid = *xid});
      history_.rolled_back.insert(*xid);
      std::erase_if(work_of(session).changes, [&](std::size_t change) { return history_.wal[change].xid == *xid; });
    }
  }

  void change(Session& session) {
    if (world_.one_in(3)) session.versions = versions_;
    Record record{.kind = Kind::change, .transaction = session.transaction, .xid = session.levels.back().front()};
    const std::size_t first = world_.below(table_count);
    if (with_messages_ && world_.one_in(8)) {
      record.body = body();
    } else if (world_.one_in(15)) {
      record.op = Op::truncate;
      for (std::size_t table = first; table < table_count; ++table) {
        record.tables.push_back({table, session.versions[table]});
      }
    } else {
      record.op = std::array{Op::insert, Op::update, Op::remove}[world_.below(3)];
      record.tables = {{first, session.versions[first]}};
      record.id = std::to_string(history_.wal.size());
      record.body = body();
      record.tuples = encode_tuples(record);
    }
    work_of(session).changes.push_back(history_.wal.size());
    log(std::move(record));
  }

  void commit(const Session& session) {
    const Record& record = log({.kind = Kind::commit, .transaction = session.transaction});
    Work& work = work_of(session);
    work.header.commit_lsn = record.start;
    work.header.end_lsn = record.end;
    work.header.commit_time = Timestamp(std::chrono::seconds(record.end.value()));
    if (!work.changes.empty()) history_.expected.push_back(work);
  }

  void emit_lone_message() {
    const Lsn end = log({.kind = Kind::lone_message, .body = body()}).end;
    history_.expected.push_back({{.commit_lsn = Lsn(end.value() - 1), .end_lsn = end}, {history_.wal.size() - 1}});
  }

  std::string_view body() {
    const std::uint64_t size = world_.happens(huge_value_)   ? world_.below(2 * memory_)
                               : world_.happens(tiny_value_) ? world_.below(8)
                                                             : world_.between(usual_size_ * 3 / 4, usual_size_);
    return noise().substr(world_.below(noise().size() - size), size);
  }

  World& world_;
  std::uint64_t memory_;
  bool with_messages_;
  std::uint64_t usual_size_ = world_.below(memory_ / (world_.one_in(2) ? 12 : 100));
  Odds huge_value_ = world_.odds(20, 200);
  Odds tiny_value_ = world_.odds(2, 4);
  Odds long_transaction_ = static_cast<Odds>(world_.between(1, 12));
  Odds savepoint_ = world_.odds(2, 8);
  Odds alteration_ = world_.odds(3, 30);
  Odds origin_ = world_.odds(1, 5);

  History history_;
  std::vector<Session> sessions_;
  Versions versions_{};
  std::uint32_t last_xid_ = world_.one_in(2) ? 700 : 0xFFFF'FFF0;  // xids wrap around
};

}  // namespace

std::size_t History::count_before(Lsn position) const noexcept {
  const auto is_before = [&](const Work& work) { return work.header.commit_lsn < position; };
  return static_cast<std::size_t>(std::partition_point(expected.begin(), expected.end(), is_before) - expected.begin());
}

History make_history(World& world, std::uint64_t memory, bool with_messages) {
  return Author(world, memory, with_messages).write();
}

}  // namespace spillway::simulation
