#pragma once

#include <optional>

#include "delivery/channel.hpp"
#include "delivery/shared.hpp"
#include "progress/retry.hpp"
#include "spill/directory.hpp"

namespace spillway::delivery {

/// What the reader carries from one connection to the next.
struct Run {
  Run(Shared& stream, Channel& to_caller) : shared(stream), channel(to_caller) {}

  /// The position at which the run ends, if it has one. Known once it has connected.
  [[nodiscard]] std::optional<Lsn> end() const noexcept {
    const Lsn* const position = std::get_if<Lsn>(&until);
    return position != nullptr ? std::optional(*position) : std::nullopt;
  }

  Shared& shared;
  Channel& channel;
  const Options& options = shared.options;

  spill::Directory spill_directory{options.spill_dir, options.slot};
  progress::RetryPolicy retry{options.connect_patience, options.max_backoff};
  Until until = options.until;  ///< `Now` becomes a position at the first connection.
  bool streaming = options.streaming;
  bool transcoding = false;  ///< The database has text that the server cannot convert.
  bool has_started = false;  ///< A starting checkpoint has been flushed.
  /// A server can be too busy to answer, so each silence without progress doubles the time allowed for the next.
  int silence_allowance = 1;
  Lsn no_bulk_before;    ///< Since a fetch has failed.
  Lsn no_pieces_before;  ///< Since one has met a transaction that is longer.

  std::optional<std::int32_t> own_walsender;  ///< Of the last connection; it may outlive it for a while.
  bool saw_another_instance = false;          ///< Since then.
  bool was_cut_off = false;                   ///< It ended otherwise than planned, so the next counts as a reconnect.
};

}  // namespace spillway::delivery
