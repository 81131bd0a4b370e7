#include "snapshot/round.hpp"

#include <algorithm>

#include <spdlog/logger.h>

#include "source/failures.hpp"

namespace spillway::snapshot {
namespace {

using namespace std::chrono_literals;

/// What a range should hold, TOAST included, unless the window is smaller: the most that a crash costs each worker.
constexpr std::uint64_t largest_range = 8 * MiB;
constexpr std::size_t fair_share = 256 * KiB;
constexpr auto longest_silence = 2min;
constexpr auto report_interval = 100ms;

}  // namespace

Round::Round(const Context& context, Plan& plan, const std::string& snapshot) : context_(context), plan_(plan) {
  const Timestamp taken_at = wall_clock();
  while (lanes_.size() < context.options.snapshot_workers) lanes_.emplace_back(context, snapshot, taken_at);
}

bool Round::run(const Survey& before) {
  Schedule schedule(choose_tables(before), plan_);
  // A sink that is not transactional may keep a reset through a crash, so the checkpoint must expect one beforehand.
  lanes_.front().intake.commit(plan_.take_notes());
  context_.host.settle();
  for (Lane& lane : lanes_) {
    if (context_.transcoding) lane.worker.use_database_encoding();
  }
  copy(schedule);
  context_.host.report(plan_.stats());
  return has_copied_;
}

std::vector<TableJob> Round::choose_tables(const Survey& before) {
  source::Connection& connection = lanes_.front().worker.connection();
  const Query in_snapshot = [&](const std::string& sql) { return connection.query(sql); };
  horizon_ = in_snapshot("SELECT pg_snapshot_xmin(pg_current_snapshot())").begin().number<std::uint64_t>();

  Survey tables = survey(in_snapshot, connection.major_version(), context_.publications);
  std::erase_if(tables, [&](const auto& entry) {
    const auto earlier = before.find(entry.first);
    return !plan_.unfinished().contains(entry.first) || earlier == before.end() ||
           earlier->second.membership != entry.second.membership;
  });
  std::vector<TableJob> jobs;
  for (auto& [id, shape] : read_shapes(in_snapshot, tables)) {
    shape.relation = context_.catalog.describe(shape.relation, context_.assembler.outbox().position());
    TableJob& job = jobs.emplace_back(TableJob{id, std::move(tables.at(id)), std::move(shape)});
    // Without a key, a sink cannot tell a row that it has from one that it lacks.
    if (is_stale(plan_.of(id), job, horizon_) || (!job.shape.keyed && has_pages_left(job))) plan_.restart(id);
  }
  return jobs;
}

bool Round::has_pages_left(TableJob& job) {
  Worker& worker = lanes_.front().worker;
  for (const auto& [id, part] : plan_.of(job.id).parts) {
    if (part.done || !job.table.parts.contains(id)) continue;
    const auto locked = lock(worker, job, id);
    if (!locked) return false;
    worker.unlock();
    if (locked->pages > 0) return true;
  }
  return false;
}

void Round::copy(Schedule& schedule) {
  const Instant deadline = Clock::now() + context_.options.snapshot_round;
  Instant last_heard = Clock::now();
  Instant next_report;
  std::vector<pollfd> sockets;
  while (true) {
    bool has_more = false;
    sockets.clear();
    for (Lane& lane : lanes_) {
      while (!lane.job) {
        if ((has_copied_ || has_abandoned_) && Clock::now() >= deadline) schedule.run_out_of_time();
        const std::shared_ptr<PartJob> job = schedule.next();
        if (!job) break;
        start_range(lane, job);
      }
      if (!lane.job) continue;
      sockets.push_back({lane.worker.connection().socket(), POLLIN, 0});
      has_more |= read(lane);
    }
    if (sockets.empty()) return;

    const Instant now = Clock::now();
    if (now >= next_report) {
      context_.host.report(plan_.stats());
      next_report = now + report_interval;
    }
    context_.side.close_if_expired(now);
    lanes_.front().worker.connection().waiter().wait(sockets, has_more ? now : now + report_interval);
    if (has_more || std::any_of(sockets.begin(), sockets.end(), [](pollfd socket) { return socket.revents != 0; })) {
      last_heard = now;
    }
    if (now - last_heard > longest_silence) source::throw_link_lost("the server has gone silent in a snapshot");
  }
}

std::optional<Worker::Locked> Round::lock(Worker& worker, TableJob& job, RelationId part) {
  auto locked = worker.lock(job.table, *job.shape.relation, part);
  if (!locked) {
    context_.options.logger->warn("{} is locked or has just been altered, so its copy waits for the next round",
                                  job.table.parts.at(part).sql_name);
    job.abandoned = has_abandoned_ = true;
  }
  return locked;
}

void Round::start_range(Lane& lane, const std::shared_ptr<PartJob>& job) {
  TableJob& table = *job->table;
  const auto locked = lock(lane.worker, table, job->id);
  if (!locked) return;
  if (plan_.of(table.id).awaits_reset) reset_table(lane, table);
  // Ahead of the first row, since a sink may flush rows of a range that is never finished.
  if (const PartCopy& part = plan_.of(table.id).parts.at(job->id); part.filenode == 0) {
    plan_.set(table.id, job->id,
              {.attachment = part.attachment, .filenode = job->part().filenode, .horizon = horizon_});
  }
  lane.intake.commit(plan_.take_notes());
  table.begun = true;
  plan_.set_size(job->id, locked->pages);

  const bool rereading = job->to_copy.empty();
  const std::uint64_t range_bytes = std::min(largest_range, context_.options.max_inflight_lag);
  const auto limit = static_cast<std::uint32_t>(locked->pages * range_bytes / std::max(locked->bytes, range_bytes) + 1);
  const PageRange range = take_front(rereading ? job->to_reread : job->to_copy, limit, locked->pages);
  lane.worker.copy(*table.shape.relation, *locked, range,
                   rereading ? std::optional(plan_.of(table.id).parts.at(job->id).horizon) : std::nullopt);
  lane.new_pages = rereading ? std::nullopt : std::optional(range);
  lane.job = job;
  ++job->in_flight;
}

void Round::reset_table(Lane& lane, const TableJob& job) {
  TableCopy copy{.awaits_reset = false, .membership = job.table.membership};
  for (const auto& [id, part] : job.table.parts) copy.parts[id] = {part.attachment};
  plan_.set(job.id, std::move(copy));
  lane.intake.add(job.shape.relation, Op::reset);
}

bool Round::read(Lane& lane) {
  using Copy = source::Connection::Copy;
  Copy outcome = Copy::data;
  std::uint64_t rows = 0;
  std::string_view line;
  for (std::size_t bytes = 0; bytes < fair_share && (outcome = lane.worker.read(line)) == Copy::data;
       bytes += line.size()) {
    lane.intake.add(lane.job->table->shape.relation, Op::read, line);
    ++rows;
  }
  plan_.count_rows(rows);
  if (outcome == Copy::done) finish_range(lane);
  return outcome != Copy::dry;
}

void Round::finish_range(Lane& lane) {
  const std::shared_ptr<PartJob> job = std::move(lane.job);
  PartCopy part = plan_.of(job->table->id).parts.at(job->id);
  if (lane.new_pages) add(part.copied, *lane.new_pages);
  if (--job->in_flight == 0 && job->is_handed_out()) part = {.attachment = part.attachment, .done = true};
  plan_.set(job->table->id, job->id, std::move(part));
  lane.intake.commit(plan_.take_notes());
  has_copied_ = true;
}

}  // namespace spillway::snapshot
