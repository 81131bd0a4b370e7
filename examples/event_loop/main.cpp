// Runs a stream inside an epoll loop, beside other descriptors, and prints the cache entries that each change makes
// stale. A cache starts empty, so a temporary slot is enough. SIGUSR1 prints the metrics.
//
//   cache-invalidator CONNINFO PUBLICATION

#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <iostream>
#include <system_error>

#include <spillway/spillway.hpp>

namespace {

class Invalidator final : public spillway::Sink {
 public:
  void write(spillway::Transaction& txn) override {
    for (const spillway::Change& change : txn) {
      if (change.op() == spillway::Op::update || change.op() == spillway::Op::remove) {
        std::cout << change.relation().qualified_name() << ' ' << spillway::to_json(change.key()) << '\n';
      } else if (change.op() == spillway::Op::schema) {
        std::cout << change.schema_change().before->qualified_name() << " *\n";
      } else if (change.op() == spillway::Op::truncate) {
        for (const spillway::Relation* table : change.truncate().relations) {
          std::cout << table->qualified_name() << " *\n";
        }
      }
    }
  }

  void flush(const spillway::Checkpoint& /*checkpoint*/) override { std::cout.flush(); }
};

template <typename Result>
Result checked(Result result) {
  if (result < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category());
  return result;
}

int open_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&signals, signal);
  checked(sigprocmask(SIG_BLOCK, &signals, nullptr));
  return checked(signalfd(-1, &signals, SFD_CLOEXEC));
}

void handle_signal(int signals, spillway::Stream& stream) {
  signalfd_siginfo signal{};
  checked(read(signals, &signal, sizeof signal));
  if (signal.ssi_signo == SIGUSR1) {
    std::cout << spillway::to_prometheus(stream.stats()) << std::flush;
  } else {
    stream.stop();  // Keep polling: the stream has its last flush to make.
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: cache-invalidator CONNINFO PUBLICATION\n";
    return 2;
  }
  const int signals = open_signals();
  Invalidator invalidator;
  spillway::Stream stream({.conninfo = argv[1],
                           .slot = "cache_" + std::to_string(getpid()),
                           .publications = {argv[2]},
                           .temporary_slot = true});

  const int loop = checked(epoll_create1(EPOLL_CLOEXEC));
  for (const int fd : {signals, stream.fd()}) {
    epoll_event interest{.events = EPOLLIN, .data = {.fd = fd}};
    checked(epoll_ctl(loop, EPOLL_CTL_ADD, fd, &interest));
  }

  for (bool running = true; running;) {
    epoll_event ready{};
    if (checked(epoll_wait(loop, &ready, 1, -1)) < 1) continue;
    if (ready.data.fd == signals) {
      handle_signal(signals, stream);
    } else {
      running = stream.poll(invalidator);
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
