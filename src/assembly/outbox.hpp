#pragma once

#include <memory>
#include <span>
#include <vector>

#include "assembly/batch.hpp"
#include "assembly/draft.hpp"

namespace spillway::assembly {

using Batches = std::vector<std::unique_ptr<Batch>>;

/// Committed transactions and positions on their way to the sink, in order. Small transactions are packed together, so
/// that none costs an allocation or a lock of its own.
class Outbox {
 public:
  Outbox(Window& window, Lsn start) noexcept : window_(window), position_(start), posted_(start) {}

  /// All that committed before this has been put in, or had nothing for the sink.
  [[nodiscard]] Lsn position() const noexcept { return position_; }
  void advance(Lsn position) noexcept { position_ = std::max(position_, position); }

  /// Takes the draft's frames. `bindings` has one for each of its layouts, and is moved from. Finishing this
  /// transaction and applying `notes` is one step.
  void put(Draft& draft, const Transaction::Header& header, std::span<Binding> bindings,
           std::vector<model::TableNote> notes = {});

  /// Posts a batch without transactions, for the caller to add notes to.
  Batch& post_position();
  /// Whether the position has moved since the last batch.
  [[nodiscard]] bool is_position_news() const noexcept { return position_ > posted_; }

  /// The batches that are full.
  [[nodiscard]] Batches take_full() noexcept { return std::exchange(full_, {}); }
  /// Those and the one being packed.
  [[nodiscard]] Batches take_all();

 private:
  /// False if the draft needs a batch of its own.
  bool pack(Draft& draft, std::size_t binding_count);
  void close_pack();
  Batch& post(std::unique_ptr<Batch> batch);

  Window& window_;
  Lsn position_;
  Lsn posted_;
  Batches full_;
  std::unique_ptr<Batch> pack_;
};

}  // namespace spillway::assembly
