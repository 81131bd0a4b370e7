// Reads the input as pgoutput messages, each after a byte that gives its length, and takes them through the assembler
// and a tiny window to the changes that a sink would see. A length of zero lets the sink catch up.

#include <fuzzer/FuzzedDataProvider.h>

#include <spillway/error.hpp>
#include <spillway/size.hpp>

#include "assembly/assembler.hpp"
#include "fuzz/fuzzing.hpp"
#include "pgoutput/decoder.hpp"
#include "pgoutput/encoder.hpp"
#include "simulation/memory_storage.hpp"

namespace spillway::test {
namespace {

using assembly::Admission;

constexpr assembly::WindowLimits limits{.memory = 4 * KiB, .disk = 2 * KiB, .files = 2};

struct OddXidsRolledBack final : assembly::Catalog {
  std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid> subxids) override {
    std::vector<Xid> odd(subxids.begin(), subxids.end());
    std::erase_if(odd, [](Xid xid) { return static_cast<std::uint32_t>(xid) % 2 == 0; });
    return odd;
  }

  std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn) override {
    return relation;
  }
};

void check_round_trip(std::string_view message) {
  const auto again = [](std::string_view bytes) { return encode(decode(bytes, pgoutput::Framing::plain)); };
  try {
    const std::string canonical = again(message);
    require(canonical.size() == message.size() && again(canonical) == canonical);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::protocol_violation);
  }
}

void assemble(FuzzedDataProvider& input, assembly::Window& window) {
  OddXidsRolledBack catalog;
  assembly::Assembler assembler(window, catalog, Lsn(0x1000));
  const auto deliver = [&] {
    for (const auto& batch : assembler.outbox().take_all()) read_all(*batch);
  };
  while (input.remaining_bytes() > 0) {
    // A vector of the exact size, so that reading past the message is noticed.
    const auto bytes = input.ConsumeBytes<char>(input.ConsumeBytes<std::uint8_t>(1).front());
    const std::string_view message(bytes.data(), bytes.size());
    if (message.empty()) {
      deliver();
      continue;
    }
    check_round_trip(message);
    Admission admission = assembler.accept(message);
    if (admission == Admission::after_the_sink) {
      deliver();
      admission = assembler.accept(message);
    }
    if (admission == Admission::without_streaming) break;
    require(admission == Admission::accepted);
  }
  deliver();
}

void fuzz(FuzzedDataProvider input) {
  assembly::Gauges gauges;
  MemoryStorage storage;
  assembly::Window window(limits, gauges, storage);
  try {
    assemble(input, window);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::protocol_violation || error.code() == ErrorCode::spill_exhausted);
  }
  require(gauges.memory.peak() <= limits.memory && storage.peak_bytes() <= limits.disk &&
          storage.peak_files() <= limits.files);
  require(gauges.memory.used() + gauges.disk.used() + gauges.files.used() + gauges.batches.used() == 0);
}

}  // namespace
}  // namespace spillway::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  spillway::test::fuzz({data, size});
  return 0;
}
