#include "model/hash.hpp"

#define XXH_INLINE_ALL  // so that users have one library fewer to link
#include <xxhash.h>

namespace spillway::model {

std::uint64_t hash(std::string_view bytes, std::uint64_t seed) noexcept {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace spillway::model
