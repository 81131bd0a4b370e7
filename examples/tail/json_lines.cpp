#include "tail/json_lines.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include <spillway/error.hpp>
#include <spillway/size.hpp>

#include "common/progress_line.hpp"

namespace {

constexpr std::size_t buffer_size = 512 * spillway::KiB;
/// Linux caches each write in one run of pages, and long runs are slow to come by in a virtual machine.
constexpr std::size_t longest_write = 64 * spillway::KiB;

[[noreturn]] void output_failed() {
  if (errno == EPIPE) throw OutputClosed();
  throw spillway::Error(spillway::ErrorCode::sink_failed,
                        "cannot write to standard output: " + std::generic_category().message(errno));
}

}  // namespace

JsonLines::JsonLines(const Options& options)
    : encoder_(options.json), schema_changes_(options.schema_changes), on_terminal_(::isatty(STDOUT_FILENO) != 0) {
  if (!options.checkpoint_file.empty()) checkpoint_file_.emplace(options.checkpoint_file);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

std::optional<spillway::Checkpoint> JsonLines::resume() {
  return checkpoint_file_ ? checkpoint_file_->load() : std::nullopt;
}

void JsonLines::write(spillway::Transaction& transaction) {
  if (encoder_.append_begin(lines_, transaction)) end_line();
  for (const spillway::Change& change : transaction) {
    if (change.op() == spillway::Op::schema && !schema_changes_) continue;
    if (encoder_.append_change(lines_, transaction, change)) end_line();
  }
  if (encoder_.append_commit(lines_, transaction)) end_line();
}

void JsonLines::flush(const spillway::Checkpoint& checkpoint) {
  await_printer();
  if (!lines_.empty()) print(lines_);
  if (!checkpoint_file_) return;
  // No power cut may leave the checkpoint ahead of the lines. Pipes and terminals have nothing to sync.
  if (::fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL) output_failed();
  checkpoint_file_->store(checkpoint);
}

void JsonLines::discard() noexcept {
  lines_.clear();
  printer_ = {};  // waits for it
}

// Writing to a file takes as long as encoding, so a full buffer is written while the next one fills.
void JsonLines::end_line() {
  lines_ += '\n';
  if (lines_.size() < buffer_size) return;
  await_printer();
  printing_.clear();  // in case its printing failed
  printing_.swap(lines_);
  printer_ = std::async(std::launch::async, [this] { print(printing_); });
}

void JsonLines::await_printer() {
  if (printer_.valid()) printer_.get();
}

void JsonLines::print(std::string& lines) const {
  if (on_terminal_) lines.insert(0, cli::wipe_line);
  for (std::size_t at = 0; at < lines.size(); at += longest_write) {
    const std::string_view part = std::string_view(lines).substr(at, longest_write);
    if (std::fwrite(part.data(), 1, part.size(), stdout) != part.size()) output_failed();
  }
  lines.clear();
  if (lines.capacity() > 4 * buffer_size) lines.shrink_to_fit();  // after a huge value
}
