#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "spill/storage.hpp"

namespace spillway::test {

/// Spill files in memory. It keeps its own account of them, and lets a test damage them.
class MemoryStorage final : public spill::Storage {
 public:
  enum class Operation : std::uint8_t { create, append, read };

  /// Called before each operation with all that the file holds. It may throw, or change the content.
  std::function<void(Operation, std::string& content)> interfere = [](Operation, std::string&) {};

  [[nodiscard]] std::uint64_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::uint64_t files() const noexcept { return files_; }
  [[nodiscard]] std::uint64_t peak_bytes() const noexcept { return peak_bytes_; }
  [[nodiscard]] std::uint64_t peak_files() const noexcept { return peak_files_; }

  [[nodiscard]] std::unique_ptr<spill::File> create() override { return std::make_unique<MemoryFile>(*this); }

 private:
  class MemoryFile final : public spill::File {
   public:
    explicit MemoryFile(MemoryStorage& storage) : storage_(storage) {
      storage_.interfere(Operation::create, content_);
      storage_.peak_files_ = std::max(storage_.peak_files_, ++storage_.files_);
    }

    ~MemoryFile() override {
      storage_.bytes_ -= written_;
      --storage_.files_;
    }

    void append(std::string_view bytes) override {
      storage_.interfere(Operation::append, content_);
      content_ += bytes;
      written_ += bytes.size();
      storage_.peak_bytes_ = std::max(storage_.peak_bytes_, storage_.bytes_ += bytes.size());
    }

    void read(std::uint64_t offset, std::span<char> into) override {
      storage_.interfere(Operation::read, content_);
      if (offset + into.size() > content_.size()) spill::io_failed("the file is too short");
      content_.copy(into.data(), into.size(), offset);
    }

   private:
    MemoryStorage& storage_;
    std::string content_;
    std::uint64_t written_ = 0;
  };

  std::uint64_t bytes_ = 0;
  std::uint64_t files_ = 0;
  std::uint64_t peak_bytes_ = 0;
  std::uint64_t peak_files_ = 0;
};

}  // namespace spillway::test
