#pragma once

#include <cstdint>

#include "simulation/world.hpp"

namespace spillway::simulation {

/// Takes one seed's history through the real decoder, assembler, window, spill files, dispatcher and ledger, first
/// under faults and then without them, until the sink has it all. Throws at the first broken promise.
void simulate(std::uint64_t seed, Tally& tally);

}  // namespace spillway::simulation
