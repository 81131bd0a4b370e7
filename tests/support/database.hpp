#pragma once

#include <string>

#include "support/cluster.hpp"
#include "support/sql.hpp"

namespace spillway::test {

/// A new, empty database, and a connection to it. It is dropped afterwards with its slots and prepared transactions,
/// so the next test may use the same slot names.
class Database : public Sql {
 public:
  /// `options` follow `create database NAME`, as in `template template0 encoding 'LATIN1'`.
  explicit Database(Cluster& cluster = Cluster::shared(), const std::string& options = {});
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] Cluster& cluster() const noexcept { return cluster_; }
  [[nodiscard]] std::string conninfo() const { return cluster_.conninfo(name_); }
  [[nodiscard]] std::string uri() const { return cluster_.uri(name_); }
  /// Another session.
  [[nodiscard]] Sql connect() const { return cluster_.connect(name_); }

  /// A logical slot for pgoutput.
  void create_slot(const std::string& slot);

 private:
  Database(const std::string& name, Cluster& cluster);
  void drop();

  Cluster& cluster_;
  std::string name_;
};

}  // namespace spillway::test
