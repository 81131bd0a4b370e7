#include <spillway/checkpoint_file.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fmt/format.h>
#include <spillway/error.hpp>
#include <spillway/size.hpp>

#include "model/descriptor.hpp"
#include "model/fields.hpp"

namespace spillway {
namespace {

namespace fs = std::filesystem;
using model::Descriptor;

/// Far above the checkpoint of a million tables.
constexpr std::uint64_t largest_file = GiB;
constexpr int most_links = 40;

[[noreturn]] void failed(std::string_view action, const fs::path& path) {
  throw Error(ErrorCode::checkpoint_io_failed,
              fmt::format("cannot {} the checkpoint file {}: {}. Its directory must exist, be writable and have room",
                          action, path.string(), model::last_system_error()));
}

std::optional<std::string> read_file(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && errno == ENOENT) return std::nullopt;
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) failed("read", path);
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || size > largest_file) {
    throw Error(ErrorCode::checkpoint_io_failed, path.string() + " is not a checkpoint file; name another path");
  }
  std::string text(size, '\0');
  if (::read(file.get(), text.data(), size) != status.st_size) failed("read", path);
  return text;
}

/// A link is written through, not replaced, even while its target does not exist.
fs::path behind_links(const fs::path& link) {
  std::error_code reported_by_the_next_call;
  fs::path path = fs::absolute(link, reported_by_the_next_call);
  for (int left = most_links; fs::is_symlink(path, reported_by_the_next_call); --left) {
    if (left == 0) {
      errno = ELOOP;
      failed("write", link);
    }
    path = path.parent_path() / fs::read_symlink(path, reported_by_the_next_call);
  }
  return path;
}

}  // namespace

std::optional<Checkpoint> CheckpointFile::load() {
  const std::optional<std::string> text = read_file(path_);
  expected_ = text.value_or("");
  if (!text) return std::nullopt;
  try {
    return Checkpoint::parse(*text);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", path_.string(), error.message()));
  }
}

void CheckpointFile::store(const Checkpoint& checkpoint) {
  const fs::path path = behind_links(path_);
  const Descriptor directory(::open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory) failed("write", path_);
  ::flock(directory.get(), LOCK_EX);  // makes compare and replace one step, where the file system can
  if (expected_ && read_file(path).value_or("") != *expected_) {
    throw RetryLater({}, fmt::format("something else has changed the checkpoint file {}", path_.string()));
  }

  std::string text = checkpoint.to_string() + '\n';
  const std::string draft = path.string() + ".new";
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (struct stat old{}; file && ::stat(path.c_str(), &old) == 0) ::fchmod(file.get(), old.st_mode & ACCESSPERMS);
  if (!file || !file.write_all(text) || ::fdatasync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0 ||
      ::fsync(directory.get()) != 0) {
    failed("write", path_);
  }
  expected_ = std::move(text);
}

}  // namespace spillway
