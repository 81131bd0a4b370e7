#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "assembly/assembler.hpp"
#include "delivery/run.hpp"
#include "progress/bulk_policy.hpp"
#include "source/fetch.hpp"
#include "source/link.hpp"
#include "source/side_connection.hpp"

namespace spillway::delivery {

/// Takes a stream through a backlog in bulk: a chain of fetches, each decoded while the one before is read.
///
/// The walsender may be read until the first is ready. From then on it only holds the slot and takes acknowledgements,
/// and there is no way back to it. No failure of a fetch is reported: if it is real, the next walsender meets it too.
class Shortcut {
 public:
  /// Thrown when the stream needs a new walsender.
  struct Ended {};

  Shortcut(Run& run, const source::Replication& walsender, source::Connector& connector, source::SideConnection& side,
           assembly::Assembler& assembler, const Server& server);

  /// Whether to call `next` in place of the walsender's.
  [[nodiscard]] bool replaces_walsender() const noexcept { return is_taken_ || (upcoming_ && !walsender_helps_); }
  [[nodiscard]] source::Packet next();

  /// Starts, checks and switches fetches, so no packet of one may be in use. `flow` is the walsender's. True if `next`
  /// has more to give than its socket shows.
  bool tend(Instant now, std::optional<Lsn> barrier, Flow flow);

  /// A sink that cannot keep up with a walsender has no use for more speed.
  void on_window_full();

  /// Ends any fetch, and waits for the server to clear up.
  void close();

  /// What to wait for before the next `tend`: -1 and `never` if there is no fetch.
  [[nodiscard]] int socket() const noexcept;
  [[nodiscard]] Instant deadline() const noexcept;

  /// Whether the slot retains WAL that the fetches have shown to be needless.
  [[nodiscard]] bool left_wal_behind() const noexcept { return left_wal_behind_; }

 private:
  enum class Ban : bool { bulk, pieces };

  void consider(Instant now, std::optional<Lsn> barrier, Flow flow);
  void launch(const std::string& slot, const std::optional<Stretch>& stretch);
  void switch_to_upcoming();
  void finish_current();
  /// For a leg, starts no new chain, or none of pieces.
  void abstain(std::string_view reason, Ban ban = Ban::bulk);
  /// Also drops the fetches.
  void give_up(std::string_view reason, Ban ban = Ban::bulk);
  [[nodiscard]] Backlog backlog_of(const std::string& slot, std::span<const Xid> must_be_over = {});

  Run& run_;
  const source::Replication& walsender_;
  source::Connector& connector_;
  source::SideConnection& side_;
  assembly::Assembler& assembler_;
  source::Link link_;
  progress::BulkPolicy policy_;

  Backlog backlog_;                      ///< Of the held slot, when last asked.
  progress::BulkPolicy::Reader reader_;  ///< As it was then, but with the flow of the last fetch.
  Instant next_look_{};

  std::unique_ptr<source::Fetch> current_;
  Lsn current_end_;
  std::unique_ptr<source::Fetch> upcoming_;
  std::vector<std::int32_t> holders_;  ///< Of slots: the walsender, and the last two fetches.
  bool walsender_helps_ = false;       ///< While the first fetch is decoded.
  bool is_taken_ = false;
  bool left_wal_behind_ = false;
};

}  // namespace spillway::delivery
