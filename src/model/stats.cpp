#include <spillway/stats.hpp>

#include <functional>
#include <iterator>

#include <fmt/format.h>

#include "model/text.hpp"

namespace spillway {

std::string_view to_string(StreamState state) noexcept {
  switch (state) {
    case StreamState::stopped: return "stopped";
    case StreamState::connecting: return "connecting";
    case StreamState::waiting_for_slot: return "waiting_for_slot";
    case StreamState::streaming: return "streaming";
    case StreamState::snapshotting: return "snapshotting";
    case StreamState::paused: return "paused";
    case StreamState::backing_off: return "backing_off";
    case StreamState::halted: return "halted";
  }
  return "unknown";
}

std::string to_prometheus(std::span<const Stats> streams) {
  std::string text;
  const auto out = std::back_inserter(text);
  const auto declare = [&](std::string_view name, std::string_view help) {
    fmt::format_to(out, "# HELP spillway_{0} {1}\n# TYPE spillway_{0} {2}\n", name, help,
                   name.ends_with("_total") ? "counter" : "gauge");
  };
  // A slot's name never needs escaping.
  const auto metric = [&](std::string_view name, std::string_view help, auto value_of) {
    declare(name, help);
    for (const Stats& stats : streams) {
      fmt::format_to(out, "spillway_{}{{slot=\"{}\"}} {}\n", name, stats.slot, std::invoke(value_of, stats));
    }
  };
  using Seconds = std::chrono::duration<double>;

  declare("state", "1 for the state that the stream is in.");
  for (const Stats& stats : streams) {
    for (std::uint8_t state = 0; state <= model::raw(StreamState::halted); ++state) {
      fmt::format_to(out, "spillway_state{{slot=\"{}\",state=\"{}\"}} {:d}\n", stats.slot,
                     to_string(StreamState{state}), stats.state == StreamState{state});
    }
  }
  metric("received_lsn", "The WAL position received.", [](const Stats& s) { return s.received.value(); });
  metric("durable_lsn", "The WAL position of the last flush.", [](const Stats& s) { return s.durable.value(); });
  metric("lag_bytes", "WAL between the last flush and the server's end.", &Stats::lag_bytes);
  metric("lag_seconds", "Age of the oldest unflushed transaction.",
         [](const Stats& s) { return Seconds(s.lag_time).count(); });
  metric("retained_wal_bytes", "WAL that the slot keeps on the server.", &Stats::retained_wal_bytes);
  metric("resident_bytes", "In-flight bytes in memory.", &Stats::resident_bytes);
  metric("peak_resident_bytes", "The most in-flight bytes in memory so far.", &Stats::peak_resident_bytes);
  metric("spilled_bytes", "In-flight bytes on disk.", &Stats::spilled_bytes);
  metric("peak_spilled_bytes", "The most in-flight bytes on disk so far.", &Stats::peak_spilled_bytes);
  metric("transactions_total", "Transactions written to the sink.", &Stats::transactions);
  metric("changes_total", "Changes read by the sink.", &Stats::changes);
  metric("spilled_transactions_total", "Transactions replayed from disk.", &Stats::spilled_transactions);
  metric("flushes_total", "Flushes of the sink.", &Stats::flushes);
  metric("bulk_fetches_total", "Stretches of backlog fetched in bulk.", &Stats::bulk_fetches);
  metric("reconnects_total", "Times that the slot was taken again.", &Stats::reconnects);
  metric("paused_seconds_total", "Time without room to read.",
         [](const Stats& s) { return Seconds(s.time_paused).count(); });
  metric("snapshot_tables", "Tables in the snapshot.", [](const Stats& s) { return s.snapshot.tables; });
  metric("snapshot_tables_done", "Tables of the snapshot that are copied.",
         [](const Stats& s) { return s.snapshot.tables_done; });
  metric("snapshot_rows", "Rows of the snapshot received.", [](const Stats& s) { return s.snapshot.rows; });
  metric("snapshot_done_ratio", "Estimated share of the snapshot copied.",
         [](const Stats& s) { return s.snapshot.share_done; });
  return text;
}

}  // namespace spillway
