#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

namespace spillway::simulation {

/// A broken promise. Nothing in the simulation catches it.
class Violation : public std::logic_error {
 public:
  using logic_error::logic_error;
};

inline void require(bool condition, const char* promise) {
  if (!condition) throw Violation(promise);
}

/// How often each rare situation has come up, so that a simulation that no longer reaches one is noticed.
using Tally = std::map<std::string_view, std::uint64_t>;

/// Something that happens one time in so many; zero is never.
enum class Odds : std::uint32_t { never = 0 };

/// What the parts of one seed's simulation share. A seed gives the same run with every standard library.
class World {
 public:
  World(std::uint64_t seed, Tally& tally) : engine_(seed), tally_(tally) {}

  [[nodiscard]] std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
  [[nodiscard]] std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + below(most - least + 1);
  }
  [[nodiscard]] bool one_in(std::uint64_t times) { return below(times) == 0; }

  /// Each seed leaves out half of what can happen, which lets the other half go further.
  [[nodiscard]] Odds odds(std::uint32_t least, std::uint32_t most) {
    return one_in(2) ? Odds::never : static_cast<Odds>(between(least, most));
  }
  [[nodiscard]] bool happens(Odds odds) { return odds != Odds::never && one_in(static_cast<std::uint32_t>(odds)); }

  /// As `happens`, until the faults are eased.
  [[nodiscard]] bool strikes(Odds odds) { return !is_calm_ && happens(odds); }
  void ease_faults() noexcept { is_calm_ = true; }

  void note(std::string_view situation) { ++tally_[situation]; }

 private:
  std::mt19937_64 engine_;
  Tally& tally_;
  bool is_calm_ = false;
};

}  // namespace spillway::simulation
