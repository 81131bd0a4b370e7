#include "assembly/window.hpp"

#include <algorithm>

namespace spillway::assembly {

Window::Window(const WindowLimits& limits, Gauges& gauges, spill::Storage& storage) noexcept
    : limits_(limits),
      gauges_(gauges),
      storage_(storage),
      block_size_(std::min<std::uint64_t>(limits.memory / 16, spill::BlockFile::max_block)) {}

Room Window::append_to_new_block(Spillable& frames, const Frame& frame) {
  frames.trim();
  const std::size_t growth = frames.growth(frame.stored_size(), block_size_);
  const bool would_crowd_out_the_rest = growth > limits_.memory / 2 && !fits(growth);
  if (would_crowd_out_the_rest && append_on_disk(frames, frame)) return Room::made;

  const Room room = make_room(growth);
  if (room == Room::made) {
    frames.grow(growth);
    frames.append(frame);
  }
  return room == Room::none && append_on_disk(frames, frame) ? Room::made : room;
}

Room Window::spill_or_wait(std::uint64_t bytes) {
  while (true) {
    // Read first: a batch gives back its memory and disk before it stops counting, so `none` is never said too soon.
    const bool sink_has_work = gauges_.batches.used() > 0;
    if (fits(bytes)) return Room::made;
    std::uint64_t open_bytes = bytes;
    for (const Frames* frames : open_) open_bytes += frames->resident_bytes();
    const bool should_spill = open_bytes > limits_.memory / 2 || !sink_has_work;
    if (!should_spill || !spill_a_block()) return sink_has_work ? Room::after_the_sink : Room::none;
  }
}

bool Window::spill_a_block() {
  Frames* largest = nullptr;
  for (Frames* frames : open_) {
    const bool larger = frames->resident_bytes() > (largest == nullptr ? 0 : largest->resident_bytes());
    if (larger && can_spill(*frames, frames->disk_for_oldest_block())) largest = frames;
  }
  if (largest == nullptr) return false;
  give_file(*largest);
  largest->spill_oldest_block();
  return true;
}

bool Window::append_on_disk(Frames& frames, const Frame& frame) {
  if (!can_spill(frames, frames.disk_for_all_and(frame))) return false;
  give_file(frames);
  frames.spill_all_and(frame);
  return true;
}

bool Window::can_spill(const Frames& frames, std::uint64_t disk_bytes) const noexcept {
  return limits_.disk > 0 && gauges_.disk.used() + disk_bytes <= limits_.disk &&
         (frames.is_spilled() || gauges_.files.used() < limits_.files);
}

void Window::give_file(Frames& frames) {
  if (!frames.is_spilled()) frames.spill_to(std::make_unique<spill::BlockFile>(storage_.create(), limits_.protection));
}

}  // namespace spillway::assembly
