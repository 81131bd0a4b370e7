// An in-process cache of a table that loads, stays fresh and lets a writer read its own writes.
//
//   CREATE TABLE products(id bigint PRIMARY KEY, name text NOT NULL);
//   CREATE PUBLICATION products FOR TABLE products;
//   cache     (connects as the PG* environment variables say; reads "get ID" and "set ID NAME" from standard input)

#include <unistd.h>

#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include <libpq-fe.h>
#include <spillway/spillway.hpp>

namespace {

using namespace std::chrono_literals;
using spillway::Op;

class ProductCache final : public spillway::Sink {
 public:
  /// For any thread.
  std::optional<std::string> find(std::int64_t id) const {
    const std::lock_guard lock(mutex_);
    const auto found = served_.find(id);
    return found == served_.end() ? std::nullopt : std::optional(found->second);
  }

  // Holding the lock throughout shows readers whole transactions only.
  void write(spillway::Transaction& txn) override {
    const std::lock_guard lock(mutex_);
    for (const spillway::Change& change : txn) {
      if (change.op() == Op::reset) loading_.emplace();  // readers keep the old rows until the new ones are complete
      apply(change, loading_ ? *loading_ : served_);
    }
  }

  void snapshot_complete() override {
    const std::lock_guard lock(mutex_);
    if (loading_) served_ = *std::exchange(loading_, std::nullopt);
  }

 private:
  using Products = std::map<std::int64_t, std::string>;

  static void apply(const spillway::Change& change, Products& products) {
    if (change.op() == Op::truncate) products.clear();
    Products::node_type old;
    if (change.op() == Op::update || change.op() == Op::remove) {
      old = products.extract(change.key()["id"].as<std::int64_t>());
      if (!old) return;  // the snapshot has yet to bring this row
    }
    if (!change.has_after()) return;
    const spillway::Value name = change.after()["name"];
    products[change.after()["id"].as<std::int64_t>()] = name.has_value() ? name.as<std::string>() : old.mapped();
  }

  mutable std::mutex mutex_;
  Products served_;
  std::optional<Products> loading_;
};

/// The application's own connection.
class Database {
 public:
  /// Gives a position that lies after the write.
  spillway::Lsn set_name(std::int64_t id, const std::string& name) {
    const std::string id_text = std::to_string(id);
    query("INSERT INTO products VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET name = $2 RETURNING id",
          {id_text.c_str(), name.c_str()});
    return now();
  }

  spillway::Lsn now() { return spillway::Lsn::parse(query("SELECT pg_current_wal_flush_lsn()", {})); }

 private:
  std::string query(const char* sql, std::initializer_list<const char*> values) {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(
        PQexecParams(connection_.get(), sql, static_cast<int>(values.size()), nullptr, values.begin(), nullptr, nullptr,
                     0),
        PQclear);
    if (PQresultStatus(result.get()) != PGRES_TUPLES_OK) throw std::runtime_error(PQerrorMessage(connection_.get()));
    return PQgetvalue(result.get(), 0, 0);
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{PQconnectdb(""), PQfinish};
};

}  // namespace

int main() try {
  // The slot goes with the process, and every connection starts with a snapshot.
  spillway::Stream stream({.slot = "cache_" + std::to_string(::getpid()),
                           .publications = {"products"},
                           .temporary_slot = true,
                           .snapshot = spillway::SnapshotMode::always});
  ProductCache cache;
  const std::jthread follower([&](const std::stop_token& stop) {
    try {
      stream.run(cache, stop);
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      std::quick_exit(1);  // rather than serve stale rows
    }
  });
  const auto await = [&](spillway::Lsn position) {
    if (!stream.wait_for(position, 1min)) throw std::runtime_error("the cache is too far behind");
  };

  Database database;
  await(database.now());
  std::int64_t id = 0;
  for (std::string command, name; std::cin >> command >> id;) {
    if (command == "set" && std::getline(std::cin >> std::ws, name)) await(database.set_name(id, name));
    std::cout << id << ": " << cache.find(id).value_or("(none)") << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
