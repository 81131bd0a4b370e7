// An effect-once sink: sums a table of payments by account. Adding is not idempotent, and yet no crash makes a payment
// count twice or not at all, because the sums and the checkpoint are stored in one atomic step.
//
//   CREATE TABLE payments(account bigint NOT NULL, cents bigint NOT NULL);
//   CREATE PUBLICATION payments FOR TABLE payments;
//   ledger FILE [now]     (connects as the PG* environment variables say)

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include <spillway/spillway.hpp>

namespace {

void sync_to_disk(const std::filesystem::path& path) {
  const int fd = ::open(path.c_str(), O_RDONLY);
  const bool synced = ::fsync(fd) == 0;
  ::close(fd);
  if (!synced) throw std::runtime_error("cannot sync " + path.string());
}

/// The file's first line is the checkpoint, and each other line an account and its balance.
class Ledger final : public spillway::Sink {
 public:
  explicit Ledger(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {}

  // This always follows a discard, so reading the file again is all it takes to forget unflushed work.
  std::optional<spillway::Checkpoint> resume() override {
    balances_.clear();
    if (!std::filesystem::exists(path_)) return std::nullopt;
    std::ifstream file(path_);
    std::string checkpoint;
    std::getline(file, checkpoint);
    for (std::int64_t account = 0; file >> account;) file >> balances_[account];
    return spillway::Checkpoint::parse(checkpoint);
  }

  void write(spillway::Transaction& txn) override {
    for (const spillway::Change& change : txn) {
      if (change.op() != spillway::Op::insert) continue;
      balances_[change.after()["account"].as<std::int64_t>()] += change.after()["cents"].as<std::int64_t>();
    }
  }

  void flush(const spillway::Checkpoint& checkpoint) override {
    const std::filesystem::path draft = path_.string() + ".new";
    std::ofstream file(draft);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << checkpoint.to_string() << '\n';
    for (const auto& [account, cents] : balances_) file << account << ' ' << cents << '\n';
    file.close();
    sync_to_disk(draft);
    std::filesystem::rename(draft, path_);
    sync_to_disk(path_.parent_path());
  }

 private:
  std::filesystem::path path_;
  std::map<std::int64_t, std::int64_t> balances_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: ledger FILE [now]");
  spillway::Stream stream({.slot = "ledger",
                           .publications = {"payments"},
                           .create_slot = true,
                           .until = argc > 2 ? spillway::parse_until(argv[2]) : spillway::Forever()});
  Ledger ledger(argv[1]);
  stream.run(ledger);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
