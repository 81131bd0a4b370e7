#include "support/database.hpp"

#include <atomic>

namespace spillway::test {
namespace {

std::string create_database(const Cluster& cluster, const std::string& options) {
  static std::atomic<int> count = 0;
  std::string name = "test_" + std::to_string(++count);
  cluster.connect().exec("create database " + name + " " + options);
  return name;
}

}  // namespace

Database::Database(Cluster& cluster, const std::string& options)
    : Database(create_database(cluster, options), cluster) {}

Database::Database(const std::string& name, Cluster& cluster)
    : Sql(cluster.conninfo(name)), cluster_(cluster), name_(name) {}

Database::~Database() {
  try {
    drop();
  } catch (const std::exception&) {
    // A test may leave its own cluster stopped or read-only.
  }
}

void Database::create_slot(const std::string& slot) {
  exec("select pg_create_logical_replication_slot($1, 'pgoutput')", {slot});
}

void Database::drop() {
  Sql admin = cluster_.connect();
  // Dropping a database drops its slots, but only once nothing holds them.
  const bool deserted = wait_until([&] {
    return admin.rows("select pg_terminate_backend(pid) from pg_stat_activity where datname = $1", {name_}).empty();
  });
  if (!deserted) throw std::runtime_error("something keeps connecting to it");
  for (const std::string& id :
       admin.column("select quote_literal(gid) from pg_prepared_xacts where database = $1", {name_})) {
    connect().exec("rollback prepared " + id);
  }
  admin.exec("drop database " + name_ + " with (force)");
}

}  // namespace spillway::test
