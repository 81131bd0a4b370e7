#include "assembly/block_pool.hpp"

#include <algorithm>

namespace spillway::assembly {

BlockPool::Bytes BlockPool::take(std::size_t capacity) {
  if (is_worth_keeping(capacity)) {
    const std::lock_guard lock(mutex_);
    const auto spare =
        std::find_if(spares_.rbegin(), spares_.rend(), [&](const Spare& s) { return s.capacity == capacity; });
    if (spare != spares_.rend()) {
      Bytes bytes(spare->bytes.release(), {this, capacity});
      spares_.erase(std::next(spare).base());
      spare_bytes_ -= capacity;
      return bytes;
    }
  }
  return {new char[capacity], {this, capacity}};
}

void BlockPool::put(char* bytes, std::size_t capacity) noexcept {
  Spare spare{std::unique_ptr<char[]>(bytes), capacity};
  if (!is_worth_keeping(capacity)) return;
  const std::lock_guard lock(mutex_);
  auto kept = spares_.begin();
  for (spare_bytes_ += capacity; spare_bytes_ > most_bytes; ++kept) spare_bytes_ -= kept->capacity;
  spares_.erase(spares_.begin(), kept);
  spares_.push_back(std::move(spare));
}

}  // namespace spillway::assembly
