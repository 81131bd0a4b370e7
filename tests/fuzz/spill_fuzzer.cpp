// Tries the spill reader in two ways: on a file that was damaged after it was written, and on arbitrary frames behind
// intact seals.

#include <fuzzer/FuzzedDataProvider.h>

#include <spillway/error.hpp>

#include "fuzz/fuzzing.hpp"
#include "simulation/memory_storage.hpp"

namespace spillway::test {
namespace {

using spill::BlockFile;

void damage(std::string& content, FuzzedDataProvider& input) {
  const auto place = [&] { return input.ConsumeIntegralInRange<std::size_t>(0, content.size()); };
  while (input.ConsumeBool()) {
    const std::size_t to = place();
    const std::size_t from = place();
    const std::size_t length = input.ConsumeIntegral<std::uint8_t>();
    const std::string patch = input.ConsumeBool() ? content.substr(from, length) : input.ConsumeBytesAsString(length);
    content.replace(to, patch.size(), patch);
    if (input.ConsumeBool()) content.resize(place());
  }
}

/// No wrong frame is ever read, and the reader fails if and only if the file is damaged.
void read_damaged_file(FuzzedDataProvider& input, MemoryStorage& storage, std::unique_ptr<BlockFile> file) {
  assembly::Gauges gauges;
  assembly::Frames frames(gauges);
  frames.spill_to(std::move(file));
  std::vector<std::string> payloads(input.ConsumeIntegralInRange<std::size_t>(1, 6));
  for (std::string& payload : payloads) {
    payload = input.ConsumeRandomLengthString(64);
    if (input.ConsumeIntegral<std::uint8_t>() == 1) payload.append(BlockFile::max_block - 32, 'x');
    frames.spill_all_and({.payload = payload});
  }

  std::optional<bool> is_intact;
  storage.interfere = [&](MemoryStorage::Operation, std::string& content) {
    if (is_intact) return;
    const std::string written = content;
    damage(content, input);
    is_intact = content.starts_with(written);
  };
  try {
    assembly::FrameReader reader(frames);
    for (const std::string& payload : payloads) require(reader.next().payload == payload);
    require(*is_intact);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::spill_io_failed && !*is_intact);
  }
}

void read_arbitrary_frames(FuzzedDataProvider& input, std::unique_ptr<BlockFile> file) {
  const auto block_size = input.ConsumeIntegralInRange<std::size_t>(1, 256);
  while (input.remaining_bytes() > 0) file->append(input.ConsumeBytesAsString(block_size));

  assembly::Gauges gauges;
  assembly::Batch batch(gauges);
  batch.frames.spill_to(std::move(file));
  batch.entries.push_back({.header = {}, .frame_count = 64, .bytes = 0, .first_binding = 0, .binding_count = 3});
  batch.rolled_back = {Xid{1}};
  for (std::size_t columns = 0; columns < 3; ++columns) {
    batch.bindings.push_back({std::make_shared<Relation>(RelationId{1}, "public", "t", ReplicaIdentity::primary_key,
                                                         std::vector<Column>(columns))});
  }
  try {
    read_all(batch);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::spill_io_failed || error.code() == ErrorCode::protocol_violation);
  }
}

void fuzz(FuzzedDataProvider input) {
  MemoryStorage storage;
  auto file = std::make_unique<BlockFile>(storage.create(), spill::Protection{input.ConsumeBool()});
  if (input.ConsumeBool()) {
    read_damaged_file(input, storage, std::move(file));
  } else {
    read_arbitrary_frames(input, std::move(file));
  }
}

}  // namespace
}  // namespace spillway::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  spillway::test::fuzz({data, size});
  return 0;
}
