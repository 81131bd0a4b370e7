#pragma once

#include <filesystem>
#include <string_view>

#include "model/descriptor.hpp"
#include "spill/storage.hpp"

namespace spillway::spill {

/// One slot's private directory. Files are unlinked as soon as they are open, so not even SIGKILL leaves rows behind.
class Directory final : public Storage {
 public:
  /// An empty `spill_dir` means this user's own in the temporary directory. Touches nothing yet.
  Directory(const std::filesystem::path& spill_dir, std::string_view slot);

  /// Makes the directory, empties it and tries it out. Throws `spill_dir_unusable`.
  void sweep();

  /// True on tmpfs, where spilling frees no memory.
  [[nodiscard]] bool is_in_memory() const;

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

  [[nodiscard]] std::unique_ptr<File> create() override;

 private:
  /// Makes and checks both levels anew each time, since cleaners remove idle directories.
  [[nodiscard]] model::Descriptor open() const;
  [[nodiscard]] model::Descriptor create_unlinked() const;

  std::filesystem::path path_;
};

}  // namespace spillway::spill
