#include "delivery/shared.hpp"

#include <algorithm>

namespace spillway::delivery {

Stats Shared::read_stats() {
  if (!stats_are_read.exchange(true)) reader_bell.ring();
  Stats now = *stats.lock();
  now.slot = options.slot;
  now.received = std::max(now.received, now.durable);
  now.server_end = std::max(now.server_end, now.received);
  if (now.durable != Lsn()) now.lag_bytes = now.server_end.value() - now.durable.value();
  if (const Timestamp oldest = sink_counters.oldest_unflushed_commit; oldest != SinkCounters::nothing_unflushed) {
    now.lag_time = std::max(wall_clock() - oldest, Timestamp::duration::zero());
  }
  now.resident_bytes = gauges.memory.used();
  now.peak_resident_bytes = gauges.memory.peak();
  now.spilled_bytes = gauges.disk.used();
  now.peak_spilled_bytes = gauges.disk.peak();
  now.transactions = sink_counters.transactions;
  now.changes = sink_counters.changes;
  now.spilled_transactions = sink_counters.spilled_transactions;
  now.flushes = sink_counters.flushes;
  return now;
}

}  // namespace spillway::delivery
