#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include <spillway/ack.hpp>
#include <spillway/change.hpp>
#include <spillway/lsn.hpp>

namespace spillway {

/// A PostgreSQL transaction id. Ids wrap around, so they have no order.
enum class Xid : std::uint32_t { none = 0 };

using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

/// A committed transaction: a single-pass range of `Change`, the same whether it is in memory or spilled. It is valid
/// during `Sink::write` only. A piece of a snapshot and a non-transactional message come in this form too.
class Transaction {
 public:
  /// For those who implement a transaction. The accessors below say what each member means.
  struct Header {
    Xid xid = Xid::none;
    Lsn commit_lsn{};
    Lsn end_lsn{};
    Timestamp commit_time{};
    std::string_view origin{};
    bool snapshot = false;
  };

  class Iterator {
   public:
    using value_type = Change;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(Transaction& transaction) : transaction_(&transaction), change_(transaction.next()) {}

    const Change& operator*() const noexcept { return *change_; }
    const Change* operator->() const noexcept { return change_; }
    Iterator& operator++() {
      change_ = transaction_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const noexcept { return change_ == nullptr; }

   private:
    Transaction* transaction_ = nullptr;
    const Change* change_ = nullptr;
  };

  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  /// May be called once; a second pass throws `invalid_use`. Iterating reads the spill file, if there is one, and can
  /// throw `spill_io_failed`.
  [[nodiscard]] Iterator begin();
  [[nodiscard]] static std::default_sentinel_t end() noexcept { return {}; }

  /// `Xid::none` for a snapshot or a non-transactional message.
  [[nodiscard]] Xid xid() const noexcept { return header_.xid; }
  /// Where the commit record starts.
  [[nodiscard]] Lsn commit_lsn() const noexcept { return header_.commit_lsn; }
  /// Where it ends: the stream's position once this transaction is finished.
  [[nodiscard]] Lsn end_lsn() const noexcept { return header_.end_lsn; }
  /// On the server's clock, or the origin's. Where nothing was committed, when the server sent or read the data.
  [[nodiscard]] Timestamp commit_time() const noexcept { return header_.commit_time; }
  /// The replication origin that wrote the transaction; empty for one made on the server itself.
  [[nodiscard]] std::string_view origin() const noexcept { return header_.origin; }
  /// True for a piece of a snapshot: its changes are `reset` and `read`, and perhaps a `schema` before them.
  [[nodiscard]] bool is_snapshot() const noexcept { return header_.snapshot; }

  /// Keeps the transaction unfinished after `write` returns, until the `Ack` is done. Later transactions are still
  /// written, but no checkpoint passes this one, and its bytes go on counting against the window. The changes are still
  /// valid during `write` only.
  [[nodiscard]] virtual Ack defer() = 0;

 protected:
  explicit Transaction(const Header& header) noexcept : header_(header) {}
  ~Transaction() = default;

 private:
  /// Null after the last change.
  virtual const Change* next() = 0;

  Header header_;
  bool begun_ = false;
};

}  // namespace spillway
