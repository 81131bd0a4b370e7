#include "sinks/sql/mirror.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "sinks/sql/table_registry.hpp"

namespace spillway::sql {
namespace {

using Purpose = TableRegistry::Purpose;

bool is_whole(const Row& row) {
  return std::all_of(row.begin(), row.end(), [](const Value& value) { return value.is_known(); });
}

/// The server asks a replica identity of each partition, but describes its changes by that of the table as which it is
/// published. Where the two differ, an update or delete may not say which row it means.
bool identifies_its_row(const Change& change, const Mapping& mapping) {
  return !mapping.match.empty() && (mapping.unique || change.has_before() || has_key(change.relation()));
}

/// All that a mirror knows while one connection lasts. Forgetting it is the rollback.
class Session {
 public:
  Session(Stream& stream, const MirrorOptions& options, std::unique_ptr<Database> database)
      : options_(options),
        database_(std::move(database)),
        source_(stream.options()),
        ledger_(*database_, options.checkpoint_table, options.name),
        registry_(stream, options, *database_, ledger_, source_) {}

  [[nodiscard]] std::optional<Checkpoint> checkpoint() const { return ledger_.checkpoint(); }

  void write(Transaction& transaction) {
    begin();
    for (const Change& change : transaction) {
      switch (change.op()) {
        case Op::message: break;
        case Op::schema: tables_[change.relation().id()].change = change.schema_change(); break;
        case Op::truncate:
          for (const Relation* relation : change.truncate().relations) clear(*relation, Purpose::truncate);
          break;
        case Op::reset:
          clear(change.relation(), Purpose::reset);
          tables_[change.relation().id()].first_round = transaction.end_lsn();
          break;
        default: apply(change, transaction);
      }
    }
  }

  void flush(const Checkpoint& checkpoint) {
    begin();
    ledger_.commit(checkpoint);
    writing_ = false;
    source_.disconnect();
  }

 private:
  struct Table {
    std::shared_ptr<const Relation> relation;
    std::optional<SchemaChange> change;   ///< Announced, and not yet followed.
    std::unique_ptr<TableWriter> writer;  ///< Null while the table awaits a new copy.
    std::optional<Lsn> first_round;       ///< The snapshot round that began with its `reset`, whose rows are all new.
  };

  void begin() {
    if (writing_) return;
    if (!vetted_) refuse_published_ledger();
    ledger_.begin();
    vetted_ = writing_ = true;
  }

  /// Our own writes would come back as changes, or those of a mirror upstream would land on ours.
  void refuse_published_ledger() {
    for (const TableName& table : Ledger::tables(options_.checkpoint_table)) {
      if (!source_.publishes({table.schema.empty() ? "public" : table.schema, table.name})) continue;
      throw Error(ErrorCode::schema_conflict,
                  fmt::format("the source publishes {}, where this mirror keeps its checkpoint. Take it out of the "
                              "publication, or choose another checkpoint table",
                              quote(table)));
    }
  }

  Table& table_for(const Relation& relation, Purpose purpose) {
    Table& table = tables_[relation.id()];
    const bool settled = table.relation && !table.change && purpose != Purpose::reset;
    if (settled && table.relation.get() == &relation) return table;
    if (!settled || !same_layout(*table.relation, relation)) {
      table.writer = registry_.open(relation, table.change ? &*table.change : nullptr, purpose);
      table.change.reset();
    }
    table.relation = relation.shared_from_this();
    return table;
  }

  void clear(const Relation& relation, Purpose purpose) {
    if (const Table& table = table_for(relation, purpose); table.writer) table.writer->clear();
  }

  void apply(const Change& change, const Transaction& transaction) {
    Table& table = table_for(change.relation(), Purpose::change);
    if (!table.writer) return;
    // Without a key, an inserted row that equals another is a second one. Only a table with a key is read twice.
    const bool certainly_new = change.op() == Op::read ? table.first_round == transaction.end_lsn()
                                                       : change.op() == Op::insert && !has_key(change.relation());
    const Strictness strictness = change.backfilling() && !certainly_new ? Strictness::lenient : Strictness::exact;

    if (change.op() == Op::insert || change.op() == Op::read) {
      if (is_whole(change.after())) return table.writer->insert(change.after(), strictness);
      copy_again(table,
                 "a row came into the row filter without its TOASTed values; REPLICA IDENTITY FULL prevents this");
    } else if (!identifies_its_row(change, table.writer->mapping())) {
      copy_again(table,
                 "an update or delete does not say which row it means; the same replica identity on a "
                 "partitioned table and on each of its partitions prevents this");
    } else if (change.op() == Op::update) {
      table.writer->update(change.has_before() ? change.before() : change.after(), change.after(), strictness);
    } else {
      table.writer->remove(change.before(), strictness);
    }
  }

  void copy_again(Table& table, std::string_view reason) {
    registry_.copy_again(table.relation->id(), reason);
    table.writer = nullptr;
  }

  const MirrorOptions& options_;
  std::unique_ptr<Database> database_;
  Catalog source_;
  Ledger ledger_;
  TableRegistry registry_;
  std::unordered_map<RelationId, Table> tables_;
  bool vetted_ = false;
  bool writing_ = false;
};

class Mirror final : public Sink {
 public:
  Mirror(Stream& stream, MirrorOptions options) : stream_(stream), options_(std::move(options)) {
    if (options_.name.empty()) options_.name = stream.options().slot;
  }

  std::optional<Checkpoint> resume() override {
    session_.reset();
    return session_.emplace(stream_, options_, options_.connect()).checkpoint();
  }
  void write(Transaction& transaction) override { session().write(transaction); }
  void flush(const Checkpoint& checkpoint) override { session().flush(checkpoint); }
  void discard() noexcept override { session_.reset(); }

 private:
  Session& session() {
    if (!session_) throw Error(ErrorCode::invalid_use, "call resume() on a sink first, and again after discard()");
    return *session_;
  }

  Stream& stream_;
  MirrorOptions options_;
  std::optional<Session> session_;
};

}  // namespace

std::unique_ptr<Sink> make_mirror(Stream& stream, MirrorOptions options) {
  if (options.checkpoint_table.name.empty()) throw Error(ErrorCode::invalid_option, "checkpoint_table needs a name");
  return std::make_unique<Mirror>(stream, std::move(options));
}

}  // namespace spillway::sql
