// Reads a slot through one of the library's interfaces, visits every cell, and prints what it saw as JSON.

#include <poll.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <spillway/spillway.hpp>

namespace {

using spillway::Transaction;
using Microseconds = std::chrono::duration<double, std::micro>;

struct Visitor : spillway::Sink {
  void write(Transaction& transaction) override {
    for (const spillway::Change& change : transaction) {
      if (change.has_before()) visit(change.before());
      if (change.has_after()) visit(change.after());
      if (change.has_before() || change.has_after()) ++rows;
    }
  }

  void visit(const spillway::Row& row) {
    for (const spillway::Value value : row) {
      if (!value.has_value() || value.text().empty()) continue;
      digest += value.text().size() + static_cast<unsigned char>(value.text().back());
    }
  }

  std::uint64_t rows = 0;
  std::uint64_t digest = 0;  ///< Printed, so that the compiler cannot leave the visits out.
};

/// Finishes transactions on a thread of its own, as an asynchronous sink does.
class Finisher {
 public:
  void finish_later(spillway::Ack ack) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(ack));
    arrived_.notify_one();
  }

 private:
  void work(const std::stop_token& stop) {
    std::vector<spillway::Ack> batch;
    std::unique_lock lock(mutex_);
    while (arrived_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
      batch.swap(waiting_);
      lock.unlock();
      for (spillway::Ack& ack : batch) ack.done();
      batch.clear();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<spillway::Ack> waiting_;
  std::jthread thread_{[this](const std::stop_token& stop) { work(stop); }};
};

void drain(std::string_view interface, spillway::Stream& stream, Visitor& visitor) {
  if (interface == "sink") {
    stream.run(visitor);
  } else if (interface == "callback") {
    stream.run([&](Transaction& transaction) { visitor.write(transaction); });
  } else if (interface == "json") {
    spillway::JsonEncoder encoder;
    std::string text;
    stream.run([&](Transaction& transaction) {
      for (const spillway::Change& change : transaction) {
        text.clear();
        encoder.append_change(text, transaction, change);
        visitor.digest += text.size();
        if (change.has_before() || change.has_after()) ++visitor.rows;
      }
    });
  } else if (interface == "poll") {
    pollfd readable{stream.fd(), POLLIN, 0};
    while (poll(&readable, 1, -1) >= 0 && stream.poll(visitor)) {
    }
  } else {
    Finisher finisher;
    stream.run([&](Transaction& transaction) {
      visitor.write(transaction);
      finisher.finish_later(transaction.defer());
    });
  }
}

/// Sorted times from commit to sink. They mean something only if the server shares this machine's clock.
std::vector<Microseconds> time_transactions(std::size_t count, spillway::Stream& stream, Visitor& visitor) {
  std::vector<Microseconds> latencies;
  latencies.reserve(count);
  stream.run([&](Transaction& transaction) {
    latencies.emplace_back(std::chrono::system_clock::now() - transaction.commit_time());
    visitor.write(transaction);
    if (latencies.size() == count) stream.stop();
  });
  std::sort(latencies.begin(), latencies.end());
  return latencies;
}

}  // namespace

int main(int argc, char** argv) {
  spillway::Options options;
  std::string interface = "sink";
  std::size_t timed = 0;

  CLI::App app("Reads a slot and visits every cell");
  app.add_option("--dsn", options.conninfo);
  app.add_option("--slot", options.slot)->required();
  app.add_option("--publication", options.publications)->required();
  app.add_option("--interface", interface)->check(CLI::IsMember({"callback", "sink", "poll", "defer", "json"}));
  app.add_option("--max-inflight-lag", options.max_inflight_lag)->transform(CLI::AsSizeValue(false));
  app.add_option("--max-bulk-bytes", options.max_bulk_bytes)->transform(CLI::AsSizeValue(false));
  app.add_option("--streaming", options.streaming);
  app.add_option("--pacing", options.paced_reading);
  app.add_option("--latency", timed, "Stop after this many transactions, and print their delays");
  app.add_option_function<std::string>("--until",
                                       [&](const auto& text) { options.until = spillway::parse_until(text); });
  app.add_option_function<std::size_t>("--snapshot-workers", [&](std::size_t workers) {
    options.snapshot = spillway::SnapshotMode::initial;
    options.snapshot_workers = workers;
    options.create_slot = true;
  });

  try {
    CLI11_PARSE(app, argc, argv);
    spillway::Stream stream(options);
    Visitor visitor;
    std::string percentiles;
    if (timed > 0) {
      const std::vector<Microseconds> latencies = time_transactions(timed, stream, visitor);
      percentiles = fmt::format(R"(,"median":{},"p99":{})", latencies.at(timed / 2).count(),
                                latencies.at(timed * 99 / 100).count());
    } else {
      drain(interface, stream, visitor);
    }
    const spillway::Stats stats = stream.stats();
    fmt::print(R"({{"rows":{},"digest":{},"spilled":{},"fetches":{}{}}})"
               "\n",
               visitor.rows, visitor.digest, stats.peak_spilled_bytes, stats.bulk_fetches, percentiles);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
