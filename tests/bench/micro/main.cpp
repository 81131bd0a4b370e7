// Runs the benchmarks in random order, several times each, and ends with each median as a share of its baseline's.
// It takes Google Benchmark's flags.

#include <map>

#include <fmt/format.h>

#include "backlog.hpp"

namespace spillway::bench {
namespace {

class RatioReporter final : public benchmark::ConsoleReporter {
 public:
  RatioReporter() : ConsoleReporter(OO_Tabular) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name != "median" && run.repetitions > 1) continue;
      nanoseconds_[{run.run_name.args, run.run_name.function_name}] = run.counters.at(time_per_row) * 1e9;
    }
    ConsoleReporter::ReportRuns(runs);
  }

  void Finalize() override {
    fmt::print("\n| Benchmark | ns a row | Against the baseline |\n|---|---|---|\n");
    for (const auto& [key, time] : nanoseconds_) {
      const auto& [arguments, name] = key;
      const auto baseline = nanoseconds_.find({arguments, name.substr(0, name.find('/')) + "/baseline"});
      fmt::print("| {} {} | {:.0f} | {} |\n", name, arguments, time,
                 baseline == nanoseconds_.end() ? "" : ratio(time, baseline->second));
    }
  }

 private:
  static std::string ratio(double time, double baseline) {
    return time < baseline ? fmt::format("1/{:.1f}", baseline / time) : fmt::format("{:.2f}x", time / baseline);
  }

  std::map<std::pair<std::string, std::string>, double> nanoseconds_;  ///< By arguments and name.
};

}  // namespace
}  // namespace spillway::bench

int main(int argc, char** argv) {
  std::string defaults[] = {"--benchmark_repetitions=7", "--benchmark_min_time=0.1",
                            "--benchmark_enable_random_interleaving=true", "--benchmark_display_aggregates_only=true"};
  std::vector<char*> arguments{argv[0]};
  for (std::string& flag : defaults) arguments.push_back(flag.data());
  arguments.insert(arguments.end(), argv + 1, argv + argc);

  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;
  spillway::bench::RatioReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  spillway::bench::Backlog::drop_all();
  benchmark::Shutdown();
}
