#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "assembly/batch.hpp"
#include "assembly/catalog.hpp"
#include "assembly/relation_cache.hpp"
#include "assembly/window.hpp"

namespace spillway::assembly {

/// An open transaction. All that it holds is charged to the window beforehand, so a commit never needs room. A method
/// that answers other than `Room::made` may be called again with the same arguments.
class Draft {
 public:
  explicit Draft(Window& window) : window_(window), bookkeeping_(window.gauges().memory), frames_(window) {}

  /// Empties the draft for a transaction. `serial` is unique to it.
  [[nodiscard]] Room open(std::uint64_t serial, Xid xid);

  [[nodiscard]] Room append(const Frame& frame) {
    if (frame.xid != last_xid_) {
      if (const Room room = enter(frame.xid); room != Room::made) return room;
    }
    const Room room = window_.append(frames_, frame);
    if (room == Room::made) ++frame_count_;
    has_messages_ |= frame.op == Op::message;
    return room;
  }

  /// Sets `entry.binding` to the index by which frames refer to its layout.
  [[nodiscard]] Room bind(RelationCache::Entry& entry) {
    return entry.bound_by == serial_ ? Room::made : add_binding(entry);
  }

  /// Charges for a layout that lives on this transaction's behalf.
  [[nodiscard]] Room hold_layout(std::uint64_t bytes) {
    holds_layouts_ = true;
    return charge(bytes);
  }

  [[nodiscard]] Room set_origin(std::string_view name);
  [[nodiscard]] Room roll_back(Xid subxid);

  /// At the commit, has the catalog confirm the subtransactions that seem to survive. False if it cannot.
  [[nodiscard]] bool confirm_subtransactions(Catalog& catalog);

  /// Whether any change is left once subtransactions are confirmed.
  [[nodiscard]] bool has_changes() const noexcept { return frame_count_ > 0 && (has_own_frames_ || !subxids_.empty()); }

  [[nodiscard]] bool has_messages() const noexcept { return has_messages_; }
  [[nodiscard]] Xid xid() const noexcept { return xid_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return frames_.size(); }
  [[nodiscard]] bool is_spilled() const noexcept { return frames_.is_spilled(); }
  [[nodiscard]] const std::vector<std::shared_ptr<Layout>>& layouts() const noexcept { return layouts_; }

  /// Drops the frames and gives back all memory.
  void release() noexcept;

 private:
  friend class Outbox;

  Room charge(std::uint64_t bytes);
  Room enter(Xid xid);
  Room add_binding(RelationCache::Entry& entry);
  Room remember(std::vector<Xid>& xids, Xid xid);

  Window& window_;
  Charge bookkeeping_;
  Window::Spillable frames_;
  std::uint64_t serial_ = 0;
  Xid xid_ = Xid::none;
  std::uint64_t frame_count_ = 0;
  std::uint64_t bookkeeping_needed_ = 0;  ///< Of `bookkeeping_`, which is kept from one small transaction to the next.
  std::vector<std::shared_ptr<Layout>> layouts_;
  bool holds_layouts_ = false;
  bool has_messages_ = false;
  std::string origin_;

  std::optional<Xid> last_xid_;
  bool has_own_frames_ = false;
  std::vector<Xid> subxids_;      ///< That have frames; perhaps more than once each.
  std::vector<Xid> rolled_back_;  ///< Perhaps some that have no frames.
};

}  // namespace spillway::assembly
