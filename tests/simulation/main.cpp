// Runs SPILLWAY_SEEDS seeds of the simulation, from SPILLWAY_FIRST_SEED on.

#include <cstdlib>

#include <fmt/format.h>

#include "model/text.hpp"
#include "simulation/simulation.hpp"

namespace {

constexpr std::uint64_t usual_seeds = 4000;
/// How many different situations the simulation notes. The usual number of seeds must reach them all.
constexpr std::size_t situations = 19;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return otherwise;
  if (const auto number = spillway::model::parse_integer<std::uint64_t>(text)) return *number;
  fmt::print(stderr, "{} must be a whole number\n", name);
  std::exit(EXIT_FAILURE);
}

}  // namespace

int main() {
  const std::uint64_t first = setting("SPILLWAY_FIRST_SEED", 1);
  const std::uint64_t seeds = setting("SPILLWAY_SEEDS", usual_seeds);
  spillway::simulation::Tally tally;
  for (std::uint64_t seed = first; seed - first < seeds; ++seed) {
    try {
      spillway::simulation::simulate(seed, tally);
    } catch (const std::exception& error) {
      fmt::print(stderr, "Broken: {}\nRepeat with SPILLWAY_FIRST_SEED={} SPILLWAY_SEEDS=1\n", error.what(), seed);
      return EXIT_FAILURE;
    }
  }
  for (const auto& [situation, times] : tally) fmt::print("{:>10}  {}\n", times, situation);
  if (seeds >= usual_seeds && tally.size() != situations) {
    fmt::print(stderr, "The seeds reached {} situations, and should reach {}\n", tally.size(), situations);
    return EXIT_FAILURE;
  }
  fmt::print("{} seeds passed\n", seeds);
}
