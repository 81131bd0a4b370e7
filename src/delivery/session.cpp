#include "delivery/session.hpp"

#include <fmt/format.h>

#include "snapshot/backfill.hpp"
#include "source/server.hpp"
#include "source/slots.hpp"

namespace spillway::delivery {
namespace {

Checkpoint without_copies(const Checkpoint& checkpoint) {
  return {checkpoint.source(), checkpoint.position(), checkpoint.data_position(),
          std::make_shared<const model::TableBook>(model::Tables{checkpoint.tables()->tables().layouts, {}})};
}

}  // namespace

Session::~Session() {
  run_.has_started |= uplink_.has_started();
  if (uplink_.has_started()) run_.saw_another_instance = false;
  if (uplink_.has_progressed() || uplink_.has_lasted()) {
    run_.retry.on_progress();
    run_.silence_allowance = 1;
  }
}

Session::Outcome Session::stream() {
  const Dispatcher::Start start = open();
  run_.channel.send(start);
  run_.shared.log.info("streaming slot \"{}\" from {}", run_.options.slot, start.checkpoint.position().to_string());
  pump_.emplace(run_, uplink_, *replication_, connector_, side_, server_, start.checkpoint);
  try {
    snapshot::Backfill({run_.options, publications_, run_.transcoding, *pump_, connector_, side_},
                       start.checkpoint.tables()->tables())
        .run(run_.end());
    return Outcome::reached_until;
  } catch (const Shortcut::Ended&) {
    pump_->settle();
    run_.was_cut_off = false;
    return Outcome::needs_new_walsender;
  }
}

void Session::settle() {
  if (pump_) pump_->settle();
}

void Session::close() {
  const bool server_answers = uplink_.close();
  if (server_answers && pump_) pump_->shortcut().close();
}

Dispatcher::Start Session::open() {
  const Options& options = run_.options;
  const std::optional<Checkpoint> expected = resume_point().checkpoint;
  run_.shared.set_state(StreamState::connecting);
  if (options.max_spill_bytes > 0) run_.spill_directory.sweep();

  source::check_settings(side_, options);
  source::Connection connection = connector_.connect(source::Role::replication);
  run_.retry.on_connected();
  server_ = source::identify(connection, options.slot);
  if (std::holds_alternative<Now>(run_.until)) run_.until = server_.wal_end;
  const Lsn requested = expected ? progress::follow(*expected, server_).position() : Lsn();
  publications_ = source::find_publications(side_, options.publications);
  prepare_slot(connection, expected.has_value());

  // Finding out that it is needed costs a connection, which a temporary slot would not survive.
  run_.transcoding |= options.temporary_slot && connection.converts_text();
  if (run_.transcoding) connection.use_database_encoding();
  replication_.emplace(std::move(connection),
                       source::ReplicationRequest{options.slot, requested, publications_, run_.streaming,
                                                  options.messages, options.origin});
  uplink_.attach(*replication_);
  run_.own_walsender = replication_->pid();
  if (std::exchange(run_.was_cut_off, true)) ++run_.shared.stats.lock()->reconnects;

  // Only now can nobody else move the slot or the checkpoint.
  const progress::ResumePoint point = resume_point();
  const std::optional<SlotInfo> slot = source::find_slot(side_, options.slot);
  if (!slot) progress::refuse_missing_slot(server_, point.checkpoint.has_value());
  progress::check_usable(*slot, server_);
  server_.wal_end = source::wal_end_of(*slot);
  // For a sink without a checkpoint the slot is the record, and another instance is entitled to move it.
  const auto gap = !point.is_stored && run_.saw_another_instance ? progress::Gap::accept : progress::Gap::refuse;
  Checkpoint start = progress::starting_point(point.checkpoint, *slot, server_, gap);
  if (options.snapshot == SnapshotMode::always && !run_.has_started) start = without_copies(start);
  if (start.position() < requested) {
    throw Setback(Outlook::doubtful, ErrorCode::sink_failed,
                  "the sink's checkpoint went back while we were connecting");
  }
  if (server_.is_standby) side_.use_replication_protocol();
  return {.checkpoint = start,
          .is_stored = point.is_stored && start == *point.checkpoint,
          .awaits_snapshot = options.snapshot != SnapshotMode::none || !start.tables()->tables().copies_done()};
}

void Session::prepare_slot(source::Connection& connection, bool has_checkpoint) {
  const Options& options = run_.options;
  const std::optional<SlotInfo> slot = source::find_slot(side_, options.slot);
  if (!slot) {
    if (options.temporary_slot && has_checkpoint) {
      throw Error(ErrorCode::slot_missing,
                  "the temporary slot ended with its connection, so changes may be lost. Use a permanent slot, or a "
                  "snapshot mode with which the stream can start afresh");
    }
    if (has_checkpoint || !options.create_slot) progress::refuse_missing_slot(server_, has_checkpoint);
    source::make_slot(connection, side_, options.slot, source::slot_kind(options), run_.shared.log);
    return;
  }
  progress::check_usable(*slot, server_);
  if (options.temporary_slot && !slot->temporary) {
    throw Error(ErrorCode::slot_exists,
                fmt::format("a permanent slot is named \"{}\"; give the temporary one another name", options.slot));
  }
  if (slot->active_pid) {
    run_.saw_another_instance |= slot->active_pid != run_.own_walsender;
    throw Setback(Outlook::passing, ErrorCode::slot_in_use,
                  fmt::format("slot \"{}\" is held by server process {}", options.slot, *slot->active_pid));
  }
}

progress::ResumePoint Session::resume_point() {
  progress::ResumePoint point = uplink_.ask(Channel::Question::resume_point);
  // A new temporary slot has nothing to do with the last one, and a snapshot will make up for that.
  if (run_.options.temporary_slot && run_.options.snapshot != SnapshotMode::none) return {};
  return point;
}

}  // namespace spillway::delivery
