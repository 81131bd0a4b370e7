#include "assembly/draft.hpp"

#include <algorithm>

namespace spillway::assembly {
namespace {

void sort_unique(std::vector<Xid>& xids) {
  std::sort(xids.begin(), xids.end());
  xids.erase(std::unique(xids.begin(), xids.end()), xids.end());
}

void remove_all(std::vector<Xid>& xids, const std::vector<Xid>& sorted) {
  std::erase_if(xids, [&](Xid xid) { return std::binary_search(sorted.begin(), sorted.end(), xid); });
}

}  // namespace

Room Draft::open(std::uint64_t serial, Xid xid) {
  if (frames_.size() > 0 || frames_.is_spilled()) release();
  serial_ = serial;
  xid_ = xid;
  frame_count_ = bookkeeping_needed_ = 0;
  layouts_.clear();
  origin_.clear();
  last_xid_.reset();
  has_own_frames_ = holds_layouts_ = has_messages_ = false;
  return charge(sizeof(Draft) + sizeof(Batch) + sizeof(Batch::Entry));
}

void Draft::release() noexcept {
  static_cast<void>(frames_.take());
  layouts_ = decltype(layouts_)();
  bookkeeping_.release(bookkeeping_.amount());
}

Room Draft::charge(std::uint64_t bytes) {
  if (const std::uint64_t needed = bookkeeping_needed_ + bytes; needed > bookkeeping_.amount()) {
    const std::uint64_t more = needed - bookkeeping_.amount();
    if (const Room room = window_.make_room(more); room != Room::made) return room;
    bookkeeping_.add(more);
  }
  bookkeeping_needed_ += bytes;
  return Room::made;
}

Room Draft::add_binding(RelationCache::Entry& entry) {
  const Room room = charge(sizeof(Binding));
  if (room == Room::made) {
    entry.bound_by = serial_;
    entry.binding = static_cast<std::uint32_t>(layouts_.size());
    layouts_.push_back(entry.layout);
  }
  return room;
}

Room Draft::set_origin(std::string_view name) {
  const Room room = charge(name.size());
  if (room == Room::made) origin_ = name;
  return room;
}

Room Draft::enter(Xid xid) {
  if (xid == Xid::none || xid == xid_) {
    has_own_frames_ = true;
  } else if (const Room room = remember(subxids_, xid); room != Room::made) {
    return room;
  }
  last_xid_ = xid;
  return Room::made;
}

Room Draft::roll_back(Xid subxid) { return remember(rolled_back_, subxid); }

Room Draft::remember(std::vector<Xid>& xids, Xid xid) {
  if (xids.size() == xids.capacity()) {
    const std::size_t more = std::max<std::size_t>(xids.capacity() / 2, 8);
    if (const Room room = charge(more * sizeof(Xid)); room != Room::made) return room;
    xids.reserve(xids.capacity() + more);
  }
  xids.push_back(xid);
  return Room::made;
}

bool Draft::confirm_subtransactions(Catalog& catalog) {
  sort_unique(subxids_);
  sort_unique(rolled_back_);
  remove_all(subxids_, rolled_back_);
  if (subxids_.empty()) return true;
  const auto unreported = catalog.rolled_back_among(subxids_);
  if (!unreported) return false;
  rolled_back_.insert(rolled_back_.end(), unreported->begin(), unreported->end());
  sort_unique(rolled_back_);
  remove_all(subxids_, rolled_back_);
  return true;
}

}  // namespace spillway::assembly
