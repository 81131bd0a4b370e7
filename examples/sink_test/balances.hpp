#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <spillway/spillway.hpp>

/// What outlives the process. In a service this is a database, and a flush is one of its transactions.
struct Store {
  std::map<std::string, std::int64_t> cents;
  std::string checkpoint;
  bool available = true;
};

/// Adds up payments by account. Adding twice would be wrong, so it stores its checkpoint together with the sums.
class Balances final : public spillway::Sink {
 public:
  explicit Balances(Store& store) : store_(store) {}

  std::optional<spillway::Checkpoint> resume() override {
    if (store_.checkpoint.empty()) return std::nullopt;
    return spillway::Checkpoint::parse(store_.checkpoint);
  }

  void write(spillway::Transaction& txn) override {
    for (const spillway::Change& change : txn) {
      if (change.op() != spillway::Op::insert) continue;
      const spillway::Value amount = change.after()["amount"];
      const auto cents = amount.as<spillway::Numeric>().units(2);
      if (!cents) amount.fail("it is not a whole number of cents");
      unflushed_[change.after()["account"].as<std::string>()] += *cents;
    }
  }

  void flush(const spillway::Checkpoint& checkpoint) override {
    if (!store_.available) throw spillway::RetryLater(std::chrono::seconds(1), "the store is down");
    for (const auto& [account, cents] : unflushed_) store_.cents[account] += cents;
    store_.checkpoint = checkpoint.to_string();
    unflushed_.clear();
  }

  void discard() noexcept override { unflushed_.clear(); }

 private:
  Store& store_;
  std::map<std::string, std::int64_t> unflushed_;
};
