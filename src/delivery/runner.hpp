#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "delivery/channel.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/reader.hpp"

namespace spillway::delivery {

/// One run, as the caller's thread sees it: takes the reader's work to the dispatcher, and answers its questions.
class Runner {
 public:
  /// Starts the reader. `stop` is watched between transactions.
  Runner(Shared& shared, const std::atomic<bool>& stop, std::function<void(Lsn)> on_readable);

  /// Does about one batch of what is waiting, and rings the caller's bell if there is more. False once the run is over.
  [[nodiscard]] bool step(Sink& sink);

 private:
  bool advance(Sink& sink);
  /// False if it left work waiting.
  bool deliver(Sink& sink);
  void answer_question(Sink& sink);
  /// False once nothing is left to wait for.
  bool wind_down(Sink& sink);
  void on_flushed(const Checkpoint& checkpoint);

  Shared& shared_;
  const std::atomic<bool>& stop_;
  std::optional<Instant> stop_deadline_;
  std::optional<Checkpoint> last_flushed_;
  Channel channel_;
  Dispatcher dispatcher_;
  Reader reader_;
};

}  // namespace spillway::delivery
