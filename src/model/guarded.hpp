#pragma once

#include <mutex>

namespace spillway::model {

/// A value that can be reached only with its mutex held.
template <typename T>
class Guarded {
 public:
  class Access {
   public:
    Access(std::mutex& mutex, T& value) : lock_(mutex), value_(value) {}

    T& operator*() const noexcept { return value_; }
    T* operator->() const noexcept { return &value_; }

   private:
    std::lock_guard<std::mutex> lock_;
    T& value_;
  };

  [[nodiscard]] Access lock() { return {mutex_, value_}; }

 private:
  std::mutex mutex_;
  T value_{};
};

}  // namespace spillway::model
