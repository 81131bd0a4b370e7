#include "snapshot/backfill.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <spdlog/logger.h>

#include "snapshot/round.hpp"
#include "source/server.hpp"
#include "source/slots.hpp"

namespace spillway::snapshot {
namespace {

using namespace std::chrono_literals;

constexpr auto review_interval = 2s;
/// With very many tables, reviews become rarer rather than take more than this share of the time.
constexpr int review_cost_divisor = 50;

}  // namespace

Backfill::Backfill(Context context, const model::Tables& checkpointed)
    : context_(std::move(context)),
      plan_(checkpointed, context_.options.snapshot, context_.assembler.treatments()),
      watches_publications_(context_.options.snapshot != SnapshotMode::none),
      owes_completion_(watches_publications_ || !plan_.unfinished().empty()) {
  for (const auto& [id, layout] : checkpointed.layouts) checkpointed_names_[layout->table_name()] = id;
}

void Backfill::run(std::optional<Lsn> until) {
  if (owes_completion_ || !context_.host.requests().empty()) review();
  while (true) {
    const bool has_work = !plan_.unfinished().empty();
    if (has_work && Clock::now() >= next_round_) {
      run_round();
      review();
      continue;
    }
    const Host::Stop stop =
        has_work ? context_.host.stream_to(std::nullopt, next_round_) : context_.host.stream_to(until, next_review_);
    if (stop == Host::Stop::barrier) {
      context_.host.settle();  // the sink may ask for a snapshot on account of what it has yet to see
      if (context_.host.requests().empty()) return;
    }
    review();
  }
}

void Backfill::review() {
  const Instant started = Clock::now();
  const std::vector<TableName> requests = context_.host.requests();
  if (watches_publications_) context_.assembler.treatments().reviewed = source::visibility(context_.side);
  published_ = survey([&](const std::string& sql) { return context_.side.query(sql); }, context_.side.major_version(),
                      context_.publications);
  plan_.review(published_, [&](const auto& parts) { return source::dropped_among(context_.side, parts); });
  if (!requests.empty()) restart(requests);

  const bool completes = owes_completion_ && plan_.unfinished().empty();
  owes_completion_ = !plan_.unfinished().empty();
  if (std::vector<model::TableNote> notes = plan_.take_notes(); completes || !notes.empty()) {
    assembly::Batch& batch = context_.assembler.outbox().post_position();
    batch.notes = std::move(notes);
    batch.completes_snapshot = completes;
    context_.host.report(plan_.stats());
  }
  context_.host.hand_over();
  const Instant now = Clock::now();
  if (watches_publications_) {
    next_review_ = now + std::max<Clock::duration>(review_interval, review_cost_divisor * (now - started));
  }
  if (requests.empty()) return;
  context_.host.settle();  // until they are in a checkpoint, a lost connection would lose the requests
  context_.host.drop_requests(requests.size());
}

void Backfill::restart(const std::vector<TableName>& names) {
  // A sink knows a table by the name in its last change, and it may have been renamed since.
  std::map<TableName, RelationId> by_name = checkpointed_names_;
  std::erase_if(by_name, [&](const auto& entry) { return !published_.contains(entry.second); });
  for (const auto& [id, announced] : context_.assembler.relations().entries()) {
    if (published_.contains(id)) by_name[announced.layout->relation->table_name()] = id;
  }
  for (const auto& [id, table] : published_) by_name[table.name] = id;
  for (const TableName& name : names) {
    if (const auto table = by_name.find(name); table != by_name.end()) {
      plan_.restart(table->second);
    } else {
      context_.options.logger->warn("a snapshot of {} was requested, but no such table is published", name.to_string());
    }
  }
}

void Backfill::run_round() {
  catch_up(source::wal_end(context_.side));  // first, so that the snapshot holds back vacuum for no longer than need be
  const Survey before = published_;
  std::optional<Round> round;
  Lsn position;
  {
    source::Connection exporter = context_.connector.connect(source::Role::replication);
    const source::NewSlot slot = source::make_slot(
        exporter, context_.side, fmt::format("spillway_snapshot_{}", exporter.pid()), source::SlotKind::snapshot,
        *context_.options.logger, [this](Lsn passed) { catch_up(passed); });
    position = slot.consistent_point;
    if (context_.assembler.outbox().position() > position) return;  // lost a race with the slot's last wait
    round.emplace(context_, plan_, slot.snapshot);
  }
  catch_up(position);
  round_backoff_ = round->run(before) ? 0ms : std::clamp<std::chrono::milliseconds>(2 * round_backoff_, 100ms, 10s);
  next_round_ = Clock::now() + round_backoff_;
}

void Backfill::catch_up(Lsn position) {
  while (context_.host.stream_to(position, never) != Host::Stop::barrier) review();
}

}  // namespace spillway::snapshot
