#include "spill/directory.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <cstdlib>
#include <random>

#include <fmt/format.h>
#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway::spill {
namespace {

namespace fs = std::filesystem;
using model::Descriptor;
using model::last_system_error;

constexpr mode_t private_directory = 0700;
constexpr mode_t private_file = 0600;

[[noreturn]] void unusable(const fs::path& path, std::string_view cause) {
  throw Error(
      ErrorCode::spill_dir_unusable,
      fmt::format("cannot spill to {}: {}. Set spill_dir to a directory that only this user can write to, or to "
                  "a new name inside a shared one",
                  path.string(), cause));
}

/// Opens `name` under `parent`, making it if need be. `path` is for messages.
Descriptor open_own_directory(int parent, const fs::path& name, const fs::path& path) {
  if (::mkdirat(parent, name.c_str(), private_directory) != 0 && errno != EEXIST) unusable(path, last_system_error());
  Descriptor directory(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!directory || ::fstat(directory.get(), &status) != 0) {
    const std::string cause = last_system_error();
    std::error_code ignored;
    unusable(path, fs::is_symlink(path, ignored) ? "it is a symbolic link" : cause);
  }
  if (status.st_uid != ::geteuid()) unusable(path, "it belongs to another user");
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) unusable(path, "others can write to it");
  return directory;
}

fs::path default_spill_dir() {
  const char* const temporary =
      std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): we never change the environment
  return fs::path(temporary != nullptr && *temporary != '\0' ? temporary : "/tmp") /
         fmt::format("spillway-{}", ::geteuid());
}

class UnlinkedFile final : public File {
 public:
  explicit UnlinkedFile(Descriptor file) noexcept : file_(std::move(file)) {}

  void append(std::string_view bytes) override {
    // Linux caches a write in one run of pages. A virtual machine hands long free runs back to its host, and getting
    // them again takes several times as long as the write.
    constexpr std::size_t longest_write = std::size_t{32} * 1024;
    for (std::size_t at = 0; at < bytes.size(); at += longest_write) {
      if (!file_.write_all(bytes.substr(at, longest_write))) {
        io_failed("cannot write a spill file: " + last_system_error());
      }
    }
  }

  void read(std::uint64_t offset, std::span<char> into) override {
    for (std::size_t filled = 0; filled < into.size();) {
      const ssize_t got =
          ::pread(file_.get(), &into[filled], into.size() - filled, static_cast<off_t>(offset + filled));
      if (got == 0) io_failed("a spill file is shorter than what was written");
      if (got < 0 && errno != EINTR) io_failed("cannot read a spill file: " + last_system_error());
      if (got > 0) filled += static_cast<std::size_t>(got);
    }
  }

 private:
  Descriptor file_;
};

}  // namespace

// The suffix keeps the sweep away from any directory of the user's that has the slot's name.
Directory::Directory(const fs::path& spill_dir, std::string_view slot)
    : path_((fs::absolute(spill_dir.empty() ? default_spill_dir() : spill_dir) / fmt::format("{}.spill", slot))
                .lexically_normal()) {}

Descriptor Directory::open() const {
  const fs::path root = path_.parent_path();
  std::error_code reported_by_the_next_call;
  fs::create_directories(root.parent_path(), reported_by_the_next_call);
  Descriptor directory = open_own_directory(open_own_directory(AT_FDCWD, root, root).get(), path_.filename(), path_);
  if (::fchmod(directory.get(), private_directory) != 0) unusable(path_, last_system_error());
  return directory;
}

Descriptor Directory::create_unlinked() const {
  const Descriptor directory = open();
  std::random_device random;
  const std::string name = fmt::format("{:08x}{:08x}", random(), random());
  Descriptor file(::openat(directory.get(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, private_file));
  // Another instance's sweep may have unlinked it first.
  if (!file || (::unlinkat(directory.get(), name.c_str(), 0) != 0 && errno != ENOENT)) {
    unusable(path_, last_system_error());
  }
  return file;
}

void Directory::sweep() {
  const Descriptor directory = open();
  std::error_code error;
  for (fs::directory_iterator entry(path_, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    ::unlinkat(directory.get(), entry->path().filename().c_str(), 0);
  }
  if (error) unusable(path_, error.message());
  static_cast<void>(create_unlinked());
}

bool Directory::is_in_memory() const {
  struct statfs status {};
  return ::statfs(path_.c_str(), &status) == 0 && (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

std::unique_ptr<File> Directory::create() {
  try {
    return std::make_unique<UnlinkedFile>(create_unlinked());
  } catch (const Error& error) {
    throw Error(ErrorCode::spill_io_failed, error.message());
  }
}

}  // namespace spillway::spill
