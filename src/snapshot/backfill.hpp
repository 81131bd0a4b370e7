#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "snapshot/host.hpp"
#include "snapshot/plan.hpp"
#include "snapshot/survey.hpp"

namespace spillway::snapshot {

/// Takes turns between the stream and rounds of copying, for as long as any table needs one. docs/snapshots.md has the
/// algorithm.
class Backfill {
 public:
  Backfill(Context context, const model::Tables& checkpointed);

  /// Returns once no table needs copying and the stream has reached `until`, if there is one, with all flushed.
  void run(std::optional<Lsn> until);

 private:
  void review();
  void restart(const std::vector<TableName>& names);
  void run_round();
  /// Streams up to a position, with the reviews that this calls for.
  void catch_up(Lsn position);

  const Context context_;
  Plan plan_;
  bool watches_publications_;
  bool owes_completion_;
  Survey published_;
  std::map<TableName, RelationId> checkpointed_names_;
  Instant next_review_ = never;
  Instant next_round_;
  std::chrono::milliseconds round_backoff_{};
};

}  // namespace spillway::snapshot
