#include "integration/recorder.hpp"

#include <iterator>
#include <stdexcept>
#include <utility>

#include "support/wait.hpp"

namespace spillway::test {
namespace {

std::string text_of(const Value& value) {
  switch (value.state()) {
    case ValueState::null: return "null";
    case ValueState::unchanged: return "unchanged";
    case ValueState::not_sent: return "?";
    case ValueState::present: break;
  }
  const std::string_view text = value.text();
  return text.size() > 40 ? "<" + std::to_string(text.size()) + " bytes>" : std::string(text);
}

std::string text_of(const Row& row) {
  std::string text;
  char separator = ' ';
  for (const Value value : row) text.append(1, std::exchange(separator, '|')).append(text_of(value));
  return text;
}

std::string text_of(const SchemaChange& change) {
  std::string text;
  for (const Column& column : change.added) text += " +" + column.name;
  for (const Column& column : change.dropped) text += " -" + column.name;
  for (const SchemaChange::Retyped& column : change.retyped) text += " ~" + column.after.name;
  return text + (change.renamed ? " renamed" : "") + (change.reordered ? " reordered" : "") +
         (change.identity_changed ? " identity" : "") + (change.key_changed ? " key" : "");
}

std::string text_of(const Truncate& truncate) {
  std::string text;
  for (const Relation* table : truncate.relations) text += ' ' + table->name();
  return text + (truncate.cascade ? " cascade" : "") + (truncate.restart_identity ? " restart" : "");
}

}  // namespace

std::string line_of(const Change& change) {
  std::string line(to_string(change.op()));
  if (change.has_relation()) line += ' ' + change.relation().name();
  if (change.has_before()) line += text_of(change.before()) + (change.has_after() ? " ->" : "");
  if (change.has_after()) line += text_of(change.after());
  if (change.op() == Op::schema) line += text_of(change.schema_change());
  if (change.op() == Op::truncate) line += text_of(change.truncate());
  if (change.op() == Op::message) {
    line.append(" ").append(change.message().prefix).append(" ").append(change.message().content);
    if (!change.message().transactional) line += " at once";
  }
  return line;
}

std::optional<Checkpoint> Recorder::resume() { return keeps_checkpoint ? checkpoint() : std::nullopt; }

void Recorder::write(Transaction& transaction) {
  before_write(transaction);
  for (const Change& change : transaction) {
    on_change(change);
    const std::scoped_lock lock(mutex_);
    unflushed_.push_back(line_of(change));
  }
}

void Recorder::flush(const Checkpoint& checkpoint) {
  before_flush(checkpoint);
  const std::scoped_lock lock(mutex_);
  std::move(unflushed_.begin(), unflushed_.end(), std::back_inserter(flushed_));
  unflushed_.clear();
  checkpoint_ = checkpoint.to_string();
}

void Recorder::discard() noexcept {
  const std::scoped_lock lock(mutex_);
  unflushed_.clear();
  ++discards;
}

Lines Recorder::lines() const {
  const std::scoped_lock lock(mutex_);
  return flushed_;
}

Lines Recorder::news() {
  const std::scoped_lock lock(mutex_);
  return {flushed_.begin() + static_cast<std::ptrdiff_t>(std::exchange(reported_, flushed_.size())), flushed_.end()};
}

std::optional<Checkpoint> Recorder::checkpoint() const {
  const std::scoped_lock lock(mutex_);
  return checkpoint_.empty() ? std::nullopt : std::optional(Checkpoint::parse(checkpoint_));
}

void Recorder::restore(const std::optional<Checkpoint>& checkpoint) {
  const std::scoped_lock lock(mutex_);
  checkpoint_ = checkpoint ? checkpoint->to_string() : "";
}

void Gate::pass() {
  reached_ = true;
  if (!wait_until([this] { return open_.load(); })) throw std::runtime_error("the gate was never opened");
}

bool Gate::is_reached() const {
  return wait_until([this] { return reached_.load(); });
}

}  // namespace spillway::test
