#pragma once

#include <memory>
#include <string>
#include <utility>

#include "spill/storage.hpp"

namespace spillway::testing {

/// Spill files that are strings.
class MemoryStorage final : public spill::Storage {
 public:
  /// The last byte of the next file will read back wrong.
  void damage_next() noexcept { damage_next_ = true; }

  [[nodiscard]] std::unique_ptr<spill::File> create() override {
    return std::make_unique<StringFile>(std::exchange(damage_next_, false));
  }

 private:
  class StringFile final : public spill::File {
   public:
    explicit StringFile(bool damaged) noexcept : damaged_(damaged) {}

    void append(std::string_view bytes) override { content_ += bytes; }

    void read(std::uint64_t offset, std::span<char> into) override {
      if (offset + into.size() > content_.size()) spill::io_failed("the file is short");
      if (std::exchange(damaged_, false)) content_.back() = static_cast<char>(~content_.back());
      content_.copy(into.data(), into.size(), offset);
    }

   private:
    std::string content_;
    bool damaged_;
  };

  bool damage_next_ = false;
};

}  // namespace spillway::testing
