#include "simulation/model_sink.hpp"

#include <spillway/error.hpp>

namespace spillway::simulation {
namespace {

void check_header(const Transaction& transaction, const Transaction::Header& header) {
  require(transaction.commit_lsn() == header.commit_lsn, "transactions come in commit order, none lost or repeated");
  require(transaction.end_lsn() == header.end_lsn && transaction.xid() == header.xid &&
              transaction.commit_time() == header.commit_time && transaction.origin() == header.origin,
          "a transaction has the header that it committed with");
}

void check_relation(const Relation& relation, const Table& table) {
  require(relation.id() == table.id() && relation.columns().size() == table.column_count(),
          "a change is bound to the layout that it was sent in");
  require(!table.has_user_type() || relation.columns().back().type->kind == Type::Kind::enumeration,
          "a user's type is described by the catalog");
}

void check_schema_change(const Change& change, std::size_t old_version, const Table& table) {
  require(change.op() == Op::schema, "a new layout is announced before its first change");
  check_relation(change.relation(), table);
  const SchemaChange& diff = change.schema_change();
  require(old_version + diff.added.size() - diff.dropped.size() == table.version,
          "a schema change starts from the layout that the sink last saw");
}

void check_change(const Change& change, const Record& record, ChangeId id) {
  require(change.op() == record.op, "the changes are those that survived, in order");
  require(change.id() == id, "a change has the same id on every delivery");
  if (record.op == Op::message) {
    require(change.message().content == record.body &&
                change.message().transactional == (record.kind == Record::Kind::change),
            "a message is what was emitted");
  } else if (record.op == Op::truncate) {
    const Truncate& truncate = change.truncate();
    require(truncate.relations.size() == record.tables.size() && truncate.cascade == (record.tables.size() > 1),
            "a truncate is what was run");
    for (std::size_t i = 0; i < record.tables.size(); ++i) check_relation(*truncate.relations[i], record.tables[i]);
  } else {
    check_relation(change.relation(), record.tables.front());
    const Row row = record.op == Op::remove ? change.before() : change.after();
    require(change.key()[0].text() == record.id && row[1].text() == record.body, "a row is what was written");
  }
}

}  // namespace

std::optional<Checkpoint> ModelSink::resume() {
  require(!has_unflushed_ && unfinished_.empty(), "resume() comes with nothing unflushed");
  maybe_fail();
  return stored_ ? std::optional(Checkpoint::parse(*stored_)) : std::nullopt;
}

void ModelSink::expect_from(const Checkpoint& start) {
  finished_ = history_.count_before(start.position());
  require(stores_checkpoint_ ? finished_ == durable_ : finished_ <= durable_, "a connection resumes where the sink is");
  if (finished_ < durable_) world_.note("a redelivery to a sink without a checkpoint");
  seen_ = seen_when_finished_ = seen_at_checkpoint_;
}

void ModelSink::on_new_run() {
  if (!stores_checkpoint_) seen_at_checkpoint_ = {};
}

void ModelSink::write(Transaction& transaction) {
  require(!has_failed_, "a failure is followed by discard(), not write()");
  require(written() < history_.expected.size(), "no transaction is invented");
  const Work& work = history_.expected[written()];
  check_header(transaction, work.header);
  has_unflushed_ = true;
  unfinished_.emplace_back();
  for (const std::size_t change : work.changes) unfinished_.back().bytes += history_.wal[change].least_size();

  if (world_.happens(deferral_)) defer(transaction);
  try {
    read(transaction, work);
  } catch (const Error& error) {
    has_failed_ = true;
    if (!swallows_ || error.code() != ErrorCode::spill_io_failed) throw;
    world_.note("a failure that the sink swallows");
  }
  maybe_fail();
  unfinished_.back().seen = seen_;
  pass_finished();
}

void ModelSink::read(Transaction& transaction, const Work& work) {
  std::optional<Transaction::Iterator> iterator;
  const auto is_at_end_after_a_step = [&] {
    return (iterator ? ++*iterator : iterator.emplace(transaction.begin())) == Transaction::end();
  };
  const auto next = [&]() -> const Change& {
    require(!is_at_end_after_a_step(), "no change is lost");
    return **iterator;
  };

  ChangeId id{work.header.commit_lsn, 0};
  for (const std::size_t index : work.changes) {
    if (world_.happens(early_stop_)) return;
    const Record& record = history_.wal[index];
    for (const Table& table : record.tables) {
      const std::size_t before = std::exchange(seen_[table.index], table.version).value_or(table.version);
      if (before == table.version) continue;
      check_schema_change(next(), before, table);
      world_.note("a schema change");
      if (world_.happens(early_stop_)) return;
    }
    check_change(next(), record, id);
    ++id.ordinal;
  }
  require(is_at_end_after_a_step(), "no change is invented, and none that was rolled back is delivered");
}

void ModelSink::defer(Transaction& transaction) {
  const std::size_t index = written() - 1;
  promises_.push_back({transaction.defer(), index});
  ++unfinished_.back().acks;
  for (; world_.one_in(3); ++unfinished_.back().acks) {
    promises_.push_back({world_.one_in(2) ? transaction.defer() : promises_.back().ack.split(), index});
  }
}

void ModelSink::answer_an_ack() {
  if (promises_.empty()) return;
  std::swap(promises_[world_.below(promises_.size())], promises_.back());
  Promise promise = std::move(promises_.back());
  promises_.pop_back();
  if (world_.strikes(failure_)) {
    has_failed_ |= promise.transaction.has_value();
    world_.note("an Ack that fails");
    if (world_.one_in(2)) promise.ack.fail(RetryLater());  // and otherwise it is dropped
    return;
  }
  promise.ack.done();
  if (!promise.transaction) return;
  if (*promise.transaction > finished_) world_.note("an Ack out of order");
  --unfinished_[*promise.transaction - finished_].acks;
  pass_finished();
}

void ModelSink::pass_finished() {
  for (; !unfinished_.empty() && unfinished_.front().acks == 0; ++finished_) {
    seen_when_finished_ = unfinished_.front().seen;
    unfinished_.erase(unfinished_.begin());
  }
}

std::uint64_t ModelSink::deferred_bytes() const noexcept {
  std::uint64_t bytes = 0;
  for (const Written& transaction : unfinished_) bytes += transaction.acks > 0 ? transaction.bytes : 0;
  return bytes;
}

void ModelSink::flush(const Checkpoint& checkpoint) {
  require(!has_failed_, "a failure is followed by discard(), not flush()");
  require(history_.count_before(checkpoint.position()) == finished_,
          "a checkpoint covers the unbroken prefix of finished transactions");
  if (stores_checkpoint_) {
    require(checkpoint.position() >= durable_position_, "a checkpoint never goes back");
    require(checkpoint.data_position() == (finished_ == 0 ? Lsn() : history_.expected[finished_ - 1].header.end_lsn),
            "the data position is the end of the last finished transaction");
  }
  maybe_fail();

  has_unflushed_ = false;
  durable_ = std::max(durable_, finished_);
  durable_position_ = std::max(durable_position_, checkpoint.position());
  if (stores_checkpoint_) {
    stored_ = checkpoint.to_string();
    seen_at_checkpoint_ = seen_when_finished_;
  }
  maybe_fail();  // a commit can succeed and still report a failure
  seen_at_checkpoint_ = seen_when_finished_;
}

void ModelSink::discard() noexcept {
  has_failed_ = has_unflushed_ = false;
  unfinished_.clear();
  for (Promise& promise : promises_) promise.transaction.reset();
}

void ModelSink::maybe_fail() {
  if (!world_.strikes(failure_)) return;
  has_failed_ = true;
  if (world_.one_in(2)) throw RetryLater();
  throw SinkFailure();
}

}  // namespace spillway::simulation
