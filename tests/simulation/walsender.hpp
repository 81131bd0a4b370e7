#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "pgoutput/messages.hpp"
#include "simulation/history.hpp"

namespace spillway::simulation {

/// A pgoutput message, or a keepalive if there is none.
struct Packet {
  std::string message{};
  Lsn wal_end{};
};

/// Sends a history over one connection as PostgreSQL would, defects included.
class Walsender {
 public:
  /// Skips what committed before `start`.
  Walsender(World& world, const History& history, Lsn start, bool streaming);

  /// The same until `pop`. At the end of the WAL, keepalives.
  [[nodiscard]] const Packet& peek();
  void pop() { packets_.pop_front(); }

 private:
  struct Decoded {
    std::vector<const Record*> unsent;
    bool is_streamed = false;
  };

  /// What pgoutput believes that the client knows of a table.
  struct Announced {
    std::size_t version = 0;
    bool to_all = false;
    std::set<Xid> to_streams{};
  };

  void decode(const Record& record);
  void roll_back(const Record& record, Xid xid);
  void commit(Decoded& decoded, const Transaction::Header& header);
  void stream_block(Decoded& decoded, const Transaction::Header& header);
  void abort_stream(Xid xid, Xid subxid);
  /// `stream` is none in an ordinary transaction.
  void send_changes(Decoded& decoded, Xid stream);
  void announce(const Table& table, Xid stream, Xid subxid);
  void send(const pgoutput::AnyMessage& message);

  World& world_;
  const History& history_;
  Lsn start_;
  Odds block_;
  Odds keepalive_ = world_.odds(2, 30);
  Odds lost_abort_ = world_.odds(1, 4);
  Odds invalidation_ = world_.odds(5, 50);

  std::size_t next_record_ = 0;
  Lsn decoded_to_ = History::start;
  std::map<std::size_t, Decoded> open_;
  std::array<Announced, table_count> announced_{};
  std::deque<Packet> packets_;
};

}  // namespace spillway::simulation
