#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <spillway/relation.hpp>

namespace spillway {

/// A column's name that remembers where it was last found: `row[handle]` looks the name up again only for another table
/// or another version of it. Threads may share one.
class ColumnHandle {
 public:
  explicit ColumnHandle(std::string name) noexcept : name_(std::move(name)) {}
  ColumnHandle(const ColumnHandle& other) : name_(other.name_) {}
  ColumnHandle& operator=(const ColumnHandle& other) {
    name_ = other.name_;
    last_found_ = 0;
    return *this;
  }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  /// The same as `relation.find(name())`.
  [[nodiscard]] std::optional<std::size_t> index_in(const Relation& relation) const noexcept {
    const auto version = static_cast<std::uint64_t>(relation.version());
    std::uint64_t found = last_found_.load(std::memory_order_relaxed);
    if (found >> index_bits != version) [[unlikely]] {
      found = version << index_bits | relation.find(name_).value_or(absent);
      last_found_.store(found, std::memory_order_relaxed);
    }
    const std::size_t index = found & absent;
    return index == absent ? std::nullopt : std::optional(index);
  }

 private:
  static constexpr unsigned index_bits = 16;
  static constexpr std::size_t absent = (1U << index_bits) - 1;

  std::string name_;
  /// A relation version and an index in one word. No relation has version 0.
  mutable std::atomic<std::uint64_t> last_found_{0};
};

}  // namespace spillway
