#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "assembly/frames.hpp"
#include "assembly/gauge.hpp"
#include "spill/storage.hpp"

namespace spillway::assembly {

struct WindowLimits {
  std::uint64_t memory = 0;
  std::uint64_t disk = 0;
  std::uint64_t files = 64;  ///< Descriptors are the host's, so we take few.
  spill::Protection protection = spill::Protection::checksum;
};

enum class Room : std::uint8_t {
  made,
  after_the_sink,  ///< Try again once the sink has finished something.
  none,            ///< Nothing awaits the sink, and nothing more can be spilled.
};

/// Keeps all that is in flight under both ceilings, by spilling open transactions or by saying no.
class Window {
 public:
  /// The frames of an open transaction, which the window may spill whenever it needs room.
  class Spillable : public Frames {
   public:
    explicit Spillable(Window& window) : Frames(window.gauges_), window_(window) { window_.open_.push_back(this); }
    Spillable(const Spillable&) = delete;
    Spillable& operator=(const Spillable&) = delete;
    ~Spillable() { std::erase(window_.open_, this); }

    /// Leaves this empty.
    [[nodiscard]] Frames take() noexcept { return std::exchange(static_cast<Frames&>(*this), Frames(window_.gauges_)); }

   private:
    Window& window_;
  };

  Window(const WindowLimits& limits, Gauges& gauges, spill::Storage& storage) noexcept;

  /// Appends the frame if the answer is `made`, and otherwise leaves `frames` with the frames that it had.
  [[nodiscard]] Room append(Spillable& frames, const Frame& frame) {
    if (!frames.has_room(frame.stored_size())) return append_to_new_block(frames, frame);
    frames.append(frame);
    return Room::made;
  }

  /// If the answer is `made`, so much memory may be charged.
  [[nodiscard]] Room make_room(std::uint64_t bytes) { return fits(bytes) ? Room::made : spill_or_wait(bytes); }

  [[nodiscard]] bool fits(std::uint64_t bytes) const noexcept {
    return gauges_.memory.used() + bytes <= limits_.memory;
  }

  [[nodiscard]] const WindowLimits& limits() const noexcept { return limits_; }
  [[nodiscard]] Gauges& gauges() const noexcept { return gauges_; }
  [[nodiscard]] std::size_t block_size() const noexcept { return block_size_; }

 private:
  Room append_to_new_block(Spillable& frames, const Frame& frame);
  Room spill_or_wait(std::uint64_t bytes);
  bool spill_a_block();
  bool append_on_disk(Frames& frames, const Frame& frame);
  [[nodiscard]] bool can_spill(const Frames& frames, std::uint64_t disk_bytes) const noexcept;
  void give_file(Frames& frames);

  WindowLimits limits_;
  Gauges& gauges_;
  spill::Storage& storage_;
  std::size_t block_size_;
  std::vector<Frames*> open_;
};

}  // namespace spillway::assembly
