// Parses the input as a checkpoint, as it is and again with the checksum that fits it. Parsing may only throw
// `checkpoint_damaged`, and what it accepts must come out as one printable line that reads back the same.

#include <algorithm>

#include <fmt/format.h>
#include <spillway/checkpoint.hpp>
#include <spillway/error.hpp>

#include "fuzz/fuzzing.hpp"
#include "model/hash.hpp"

namespace spillway::test {
namespace {

void parse(std::string_view text) {
  std::string written;
  try {
    written = Checkpoint::parse(text).to_string();
  } catch (const Error& error) {
    require(error.code() == ErrorCode::checkpoint_damaged);
    return;
  }
  require(std::all_of(written.begin(), written.end(), [](char c) { return c >= ' ' && c <= '~'; }));
  require(Checkpoint::parse(written).to_string() == written);
}

void fuzz(std::string_view text) {
  parse(text);
  constexpr std::string_view key = " check=";
  const std::string_view head = text.substr(0, text.find(key));
  const std::string_view body = text.substr(std::min(head.size() + key.size() + 16, text.size()));
  parse(fmt::format("{}{}{:016x}{}", head, key, model::hash(head, model::hash(body)), body));
}

}  // namespace
}  // namespace spillway::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  spillway::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
