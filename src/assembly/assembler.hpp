#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "assembly/catalog.hpp"
#include "assembly/draft.hpp"
#include "assembly/outbox.hpp"
#include "assembly/relation_cache.hpp"
#include "model/visibility.hpp"
#include "pgoutput/messages.hpp"

namespace spillway::assembly {

/// What became of a message. After any of the middle three, offer the same message again.
enum class Admission : std::uint8_t {
  accepted,
  after_the_sink,     ///< No room until the sink has finished something; hand it all that is in the outbox.
  after_the_barrier,  ///< It commits at or past the barrier.
  after_review,       ///< Its transaction announced a table, and `Treatments::reviewed` lacks it.
  without_streaming   ///< This connection can go no further; one with streaming off may.
};

/// How snapshots want each table's changes treated.
struct Treatments {
  std::unordered_map<RelationId, Treatment> tables{};
  Treatment others = Treatment::deliver;
  /// What the last look at the publications saw; none if nobody minds them. A table may have joined them since.
  std::optional<Visibility> reviewed{};

  [[nodiscard]] Treatment of(RelationId table) const noexcept {
    const auto found = tables.find(table);
    return found == tables.end() ? others : found->second;
  }
};

/// Turns one connection's pgoutput messages into committed transactions in the outbox. It does no network I/O and has
/// no clock. Throws `protocol_violation`, `spill_io_failed` and `spill_exhausted`, after which only the outbox may be
/// used.
class Assembler {
 public:
  /// What committed before `start` is dropped as a duplicate.
  Assembler(Window& window, Catalog& catalog, Lsn start);

  /// `sent_at` stands in for the commit time of a non-transactional message.
  [[nodiscard]] Admission accept(std::string_view message, Timestamp sent_at = {});

  /// A keepalive: the server has sent all that committed before `wal_end`.
  void reach(Lsn wal_end) noexcept;

  /// Holds back whatever commits at or after `barrier`.
  void set_barrier(std::optional<Lsn> barrier) noexcept;
  /// Whether all before the barrier is in the outbox.
  [[nodiscard]] bool at_barrier() const noexcept { return held_ || (barrier_ && outbox_.position() >= *barrier_); }

  [[nodiscard]] Outbox& outbox() noexcept { return outbox_; }
  [[nodiscard]] const Outbox& outbox() const noexcept { return outbox_; }
  [[nodiscard]] Treatments& treatments() noexcept { return treatments_; }
  [[nodiscard]] RelationCache& relations() noexcept { return relations_; }

  [[nodiscard]] Timestamp last_commit_time() const noexcept { return last_commit_time_; }

  /// How far the server is known to have decoded: to the commit of the ordinary transaction that it is sending.
  [[nodiscard]] Lsn decoded_to() const noexcept { return std::max(outbox_.position(), last_begun_); }

  /// Of the streamed transactions that are open.
  [[nodiscard]] std::vector<Xid> streamed_xids() const;
  [[nodiscard]] std::uint64_t streamed_bytes() const noexcept;

  /// The messages will now come from a new decoding, which starts no later than the outbox's position. Forgets all open
  /// transactions, since it sends them whole.
  void start_over() noexcept;

  /// Gives back the memory that is kept between small transactions.
  void rest() noexcept;

  /// What it means for a message, or for a snapshot's row, that the window answered `room`.
  [[nodiscard]] Admission admission(Room room) const;

 private:
  enum class Announced : std::uint8_t { nothing, known_layouts, a_new_layout };

  /// A transaction that the server is sending.
  struct Incoming {
    explicit Incoming(Window& window) : draft(window) {}

    Draft draft;
    RelationCache relations;  ///< Used only if it is streamed.
    bool is_duplicate = false;
    Announced announced = Announced::nothing;
  };

  Admission on(const pgoutput::RowMessage& row);
  Admission on(const pgoutput::Begin& begin);
  Admission on(const pgoutput::Commit& commit);
  Admission on(const pgoutput::Origin& origin);
  Admission on(const pgoutput::RelationMessage& message);
  Admission on(const pgoutput::TypeMessage& type);
  Admission on(const pgoutput::TruncateMessage& truncate);
  Admission on(const pgoutput::LogicalMessage& logical);
  Admission on(const pgoutput::StreamStart& start);
  Admission on(const pgoutput::StreamStop& stop);
  Admission on(const pgoutput::StreamCommit& commit);
  Admission on(const pgoutput::StreamAbort& abort);

  Admission finish(Incoming& incoming, const pgoutput::Commit& commit);
  [[nodiscard]] bool needs_review(Xid xid, Lsn commit_lsn);
  bool is_held(Lsn commit_lsn) noexcept;
  [[nodiscard]] bool in_stream() const noexcept { return current_ != nullptr && current_ != &ordinary_; }
  Incoming& current();
  void expect_no_transaction() const;
  RelationCache& relations_in_force() { return in_stream() ? current_->relations : relations_; }
  RelationCache::Entry& announced(RelationId table);

  Window& window_;
  Catalog& catalog_;
  Outbox outbox_;
  Lsn start_;
  std::optional<Lsn> barrier_;
  bool held_ = false;
  Treatments treatments_;

  RelationCache relations_;
  AnnouncedTypes types_;      ///< For the next Relation.
  std::uint64_t serial_ = 0;  ///< Numbers transactions and Relation messages.

  Incoming ordinary_;
  Lsn last_begun_;  ///< Where it commits.
  std::unordered_map<Xid, std::unique_ptr<Incoming>> streams_;
  Incoming* current_ = nullptr;
  std::vector<Binding> bindings_;
  std::string_view message_;  ///< The one being accepted.
  Timestamp sent_at_{};
  Timestamp last_commit_time_{};
};

}  // namespace spillway::assembly
