#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "support/process.hpp"
#include "support/sql.hpp"
#include "support/temp_dir.hpp"

namespace spillway::test {

/// Lines of postgresql.conf. The values are quoted for you.
using Settings = std::map<std::string, std::string>;

struct ClusterOptions {
  /// Over the defaults: `wal_level = logical`, no fsync or autovacuum, and room for slots and prepared transactions.
  Settings settings{};
  std::string encoding = "UTF8";
  /// Clusters are copies of one initdb's work, and so share its system identifier. This one runs initdb for itself.
  bool own_identity = false;
};

enum class Shutdown : std::uint8_t { smart, fast, immediate };

/// A running throwaway server on a free loopback port and a Unix socket, which trusts the user `postgres`. It is
/// stopped and deleted when this object goes or this process dies, however that happens.
class Cluster {
 public:
  struct StandbyOf {
    const Cluster& primary;
    Settings settings{};  ///< Over the primary's.
    std::string slot{};   ///< If given, a physical slot of this name is created and used.
  };

  explicit Cluster(const ClusterOptions& options = {});
  /// A hot standby that streams from its primary.
  explicit Cluster(const StandbyOf& standby);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  /// The one that every `Database` of this executable lives on by default. Tests that stop or reconfigure a server
  /// make their own.
  [[nodiscard]] static Cluster& shared();

  /// A PostgreSQL program such as `pgbench`, from `PG_BINDIR`, or else from Debian's newest server.
  [[nodiscard]] static std::string tool(std::string_view name);
  [[nodiscard]] static int major_version();

  /// These wait until it is done. The port stays the same.
  void start();
  void stop(Shutdown mode = Shutdown::fast);
  void restart(Shutdown mode = Shutdown::fast);
  void promote();
  /// Signals the server to read its configuration files again.
  void reload();

  /// Takes effect at the next `reload` or start.
  void configure(const Settings& settings);
  /// Writes a file that only the server can read into the data directory: pg_hba.conf or a TLS key, say.
  void install_file(std::string_view name, std::string_view content);
  /// Waits until this standby has replayed all that `primary` has flushed.
  void catch_up_with(const Cluster& primary) const;

  /// In keyword form, so a test can append to it and the later value wins.
  [[nodiscard]] std::string conninfo(std::string_view database = "postgres") const;
  [[nodiscard]] std::string socket_conninfo(std::string_view database = "postgres") const;
  [[nodiscard]] std::string uri(std::string_view database = "postgres") const;
  [[nodiscard]] Sql connect(std::string_view database = "postgres") const { return Sql(conninfo(database)); }

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  [[nodiscard]] std::filesystem::path data_dir() const { return home_ / "data"; }
  [[nodiscard]] const std::filesystem::path& socket_dir() const noexcept { return home_.path(); }
  [[nodiscard]] std::string log() const { return read_file(home_ / "log"); }

 private:
  void control(const Command& arguments);
  void first_start(const Settings& settings);

  TempDir home_;
  std::unique_ptr<Process> janitor_;
  std::uint16_t port_;
};

/// A loopback port that nothing listens on. It is below the ephemeral range, so no outgoing connection will take it.
[[nodiscard]] std::uint16_t free_port();

}  // namespace spillway::test
