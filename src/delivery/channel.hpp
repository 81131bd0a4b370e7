#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <variant>

#include "assembly/outbox.hpp"
#include "delivery/bell.hpp"
#include "delivery/dispatcher.hpp"
#include "progress/resume.hpp"

namespace spillway::delivery {

/// All that the two threads of one run say to each other. The reader sends work and questions; the caller, on whose
/// thread the sink runs, sends answers, orders and the durable position.
class Channel {
 public:
  using Work = std::variant<Dispatcher::Start, std::unique_ptr<assembly::Batch>>;

  /// Each is answered once all earlier work is finished and flushed.
  enum class Question : std::uint8_t { none, settled, resume_point };

  enum class Order : std::uint8_t {
    carry_on,
    restart,  ///< The sink has discarded its work: connect again after a delay.
    hold,     ///< The run is stopping: send nothing more, and keep the connection for the last acknowledgement.
    finish,   ///< Acknowledge what is durable, and end.
  };

  Channel(Bell& caller, Bell& reader) noexcept : caller_(caller), reader_(reader) {}

  // The reader's side. Work and questions go nowhere while there is an order other than `carry_on`.

  void send(Dispatcher::Start start);
  void send(assembly::Batches batches);
  void ask(Question question);
  [[nodiscard]] std::optional<progress::ResumePoint> take_answer();
  /// The connection is gone. What the sink has not begun will come again.
  void cut();
  [[nodiscard]] Order order() const noexcept { return order_; }
  /// Turns `restart` into `carry_on`, and gives its delay.
  [[nodiscard]] std::optional<std::chrono::milliseconds> take_restart();
  /// Zero until this connection's `Start` is flushed.
  [[nodiscard]] Lsn durable() const noexcept { return durable_; }
  /// While this is set, the reader is woken whenever the sink may have made room.
  void set_wants_room(bool wants) noexcept { wants_room_ = wants; }
  void end(std::exception_ptr failure);

  // The caller's side.

  [[nodiscard]] std::optional<Work> receive();
  [[nodiscard]] bool is_cut() const noexcept { return cut_; }
  /// None while there is work to receive.
  [[nodiscard]] Question question() const;
  void answer(Question question, progress::ResumePoint point);
  void give(Order order, std::chrono::milliseconds delay = {});
  void set_durable(Lsn position) noexcept;
  void made_room() noexcept;
  [[nodiscard]] bool has_ended() const noexcept { return ended_; }
  /// Once it has ended.
  [[nodiscard]] std::exception_ptr failure() const noexcept { return failure_; }

 private:
  Bell& caller_;
  Bell& reader_;

  mutable std::mutex mutex_;
  std::deque<Work> work_;
  Question question_ = Question::none;
  std::optional<progress::ResumePoint> answer_;
  std::chrono::milliseconds restart_delay_{};
  std::exception_ptr failure_;

  std::atomic<Order> order_{Order::carry_on};
  std::atomic<Lsn> durable_{Lsn()};
  std::atomic<bool> cut_{false};
  std::atomic<bool> wants_room_{false};
  std::atomic<bool> ended_{false};
};

}  // namespace spillway::delivery
