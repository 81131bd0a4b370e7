// Relays the rows of an outbox table to a broker that confirms them out of order. Every event arrives at least once.
//
//   create table outbox (key text not null, payload jsonb not null);
//   create publication outbox for table outbox with (publish = 'insert');
//
//   outbox-relay CONNINFO DIRECTORY

#include <csignal>
#include <iostream>

#include <spillway/spillway.hpp>

#include "broker.hpp"

namespace {

class Relay final : public spillway::Sink {
 public:
  explicit Relay(const std::filesystem::path& directory)
      : checkpoint_(directory / "checkpoint"), broker_(directory, 4) {}

  std::optional<spillway::Checkpoint> resume() override { return checkpoint_.load(); }

  void write(spillway::Transaction& txn) override {
    spillway::Ack whole = txn.defer();
    for (const spillway::Change& change : txn) {
      if (change.op() != spillway::Op::insert) continue;
      broker_.publish(change.after()["key"].text(), spillway::to_json(change.after()), whole.split());
    }
    whole.done();  // The transaction is finished once the broker has answered every split too.
  }

  // The checkpoint never passes a transaction that is unfinished, whatever has been confirmed after it.
  void flush(const spillway::Checkpoint& checkpoint) override { checkpoint_.store(checkpoint); }

 private:
  spillway::CheckpointFile checkpoint_;
  Broker broker_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: outbox-relay CONNINFO DIRECTORY\n";
    return 2;
  }
  Relay relay(argv[2]);
  static spillway::Stream stream(
      {.conninfo = argv[1], .slot = "outbox", .publications = {"outbox"}, .create_slot = true});
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { stream.stop(); });
  stream.run(relay);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
