#include "support/cluster.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <random>

namespace spillway::test {
namespace {

namespace fs = std::filesystem;

/// PostgreSQL refuses to run as root.
ProcessOptions as_owner() { return {.user = geteuid() == 0 ? "postgres" : ""}; }

void give_to_owner(const fs::path& path) {
  if (geteuid() == 0) run_checked({"chown", "postgres:", path});
}

fs::path find_bindir() {
  if (const char* chosen = std::getenv("PG_BINDIR"); chosen != nullptr && *chosen != '\0') return fs::absolute(chosen);
  for (int major = 99; major >= 14; --major) {
    fs::path bindir = "/usr/lib/postgresql/" + std::to_string(major) + "/bin";
    if (fs::exists(bindir / "postgres")) return bindir;
  }
  throw std::runtime_error("no PostgreSQL server found: install Debian's postgresql package, or set PG_BINDIR");
}

/// Gives `home` to the server's user, and leaves behind a shell that stops the server and deletes `home` once its input
/// closes. Being an orphan in its own session, the shell outlives whatever kills a test and its children.
std::unique_ptr<Process> start_janitor(const fs::path& home) {
  give_to_owner(home);
  const char* script = R"(read -r _; "$0" stop -D "$1/data" -m immediate; rm -rf "$1")";
  return std::make_unique<Process>(Command{"setsid", "--fork", "sh", "-c", script, Cluster::tool("pg_ctl"), home},
                                   as_owner());
}

void initdb(const fs::path& data_dir, const std::string& encoding) {
  run_checked({Cluster::tool("initdb"), "-D", data_dir, "--auth=trust", "--username=postgres", "--encoding", encoding,
               "--locale=C", "--no-sync"},
              as_owner());
}

/// A data directory that is never started, only copied.
struct Template {
  explicit Template(const std::string& encoding) { initdb(home / "data", encoding); }

  TempDir home;
  std::unique_ptr<Process> janitor = start_janitor(home.path());
};

fs::path template_for(const std::string& encoding) {
  static std::mutex mutex;
  static std::map<std::string, Template> templates;
  const std::scoped_lock lock(mutex);
  return templates.try_emplace(encoding, encoding).first->second.home / "data";
}

std::string setting_line(const std::string& name, const std::string& value) {
  std::string line = name + " = '";
  for (const char character : value) line.append(character == '\'' || character == '\\' ? 2 : 1, character);
  return line + "'\n";
}

}  // namespace

Cluster::Cluster(const ClusterOptions& options) : janitor_(start_janitor(home_.path())), port_(free_port()) {
  if (options.own_identity) {
    initdb(data_dir(), options.encoding);
  } else {
    run_checked({"cp", "-a", template_for(options.encoding), data_dir()});
  }
  configure({{"listen_addresses", "127.0.0.1"},
             {"wal_level", "logical"},
             {"fsync", "off"},
             {"full_page_writes", "off"},
             {"autovacuum", "off"},
             {"shared_buffers", "32MB"},
             {"max_wal_size", "8GB"},
             {"max_prepared_transactions", "16"},
             {"max_replication_slots", "32"},
             {"max_wal_senders", "32"},
             {"wal_retrieve_retry_interval", "100ms"}});
  first_start(options.settings);
}

Cluster::Cluster(const StandbyOf& standby) : janitor_(start_janitor(home_.path())), port_(free_port()) {
  const std::string primary = standby.primary.conninfo();
  Command backup{tool("pg_basebackup"), "-D", data_dir(), "-d", primary, "--checkpoint=fast", "--no-sync"};
  if (!standby.slot.empty()) backup.insert(backup.end(), {"--create-slot", "--slot", standby.slot});
  run_checked(backup, as_owner());
  install_file("standby.signal", "");
  configure({{"primary_conninfo", primary}, {"primary_slot_name", standby.slot}, {"hot_standby_feedback", "on"}});
  first_start(standby.settings);
}

Cluster::~Cluster() {
  try {
    stop(Shutdown::immediate);
  } catch (const std::exception&) {
    // It was not running.
  }
}

Cluster& Cluster::shared() {
  static Cluster cluster;
  return cluster;
}

std::string Cluster::tool(std::string_view name) {
  static const fs::path bindir = find_bindir();
  return bindir / name;
}

int Cluster::major_version() {
  static const std::string version = run_checked({tool("postgres"), "--version"});
  return std::stoi(version.substr(version.find(')') + 1));  // postgres (PostgreSQL) 15.18
}

void Cluster::start() { control({"start"}); }

void Cluster::stop(Shutdown mode) {
  constexpr std::array names{"smart", "fast", "immediate"};
  control({"stop", "--mode", names.at(static_cast<std::size_t>(mode))});
}

void Cluster::restart(Shutdown mode) {
  stop(mode);
  start();
}

void Cluster::promote() { control({"promote"}); }

void Cluster::reload() { control({"reload"}); }

void Cluster::configure(const Settings& settings) {
  std::string lines = read_file(data_dir() / "postgresql.conf");
  for (const auto& [name, value] : settings) lines += setting_line(name, value);
  install_file("postgresql.conf", lines);
}

void Cluster::install_file(std::string_view name, std::string_view content) {
  const fs::path path = data_dir() / name;
  write_file(path, content);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  give_to_owner(path);
}

void Cluster::catch_up_with(const Cluster& primary) const {
  const std::string target = primary.connect().value("select pg_current_wal_flush_lsn()");
  Sql sql = connect();
  if (!wait_until([&] { return sql.holds("select pg_last_wal_replay_lsn() >= $1", {target}); })) {
    throw std::runtime_error("the standby did not catch up. Its log:\n" + log());
  }
}

std::string Cluster::conninfo(std::string_view database) const {
  return "host=127.0.0.1 port=" + std::to_string(port_) + " user=postgres dbname=" + std::string(database);
}

std::string Cluster::socket_conninfo(std::string_view database) const {
  return conninfo(database) + " host=" + socket_dir().string();
}

std::string Cluster::uri(std::string_view database) const {
  return "postgresql://postgres@127.0.0.1:" + std::to_string(port_) + "/" + std::string(database);
}

void Cluster::control(const Command& arguments) {
  Command command{tool("pg_ctl"), "-D", data_dir(), "--log", home_ / "log", "--wait", "--timeout=50"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Outcome outcome = run(command, as_owner());
  if (outcome.status != 0) throw std::runtime_error(outcome.errors + "The server's log:\n" + log());
}

void Cluster::first_start(const Settings& settings) {
  configure({{"port", std::to_string(port_)}, {"unix_socket_directories", socket_dir()}});
  configure(settings);
  start();
}

std::uint16_t free_port() {
  std::random_device random;
  std::uniform_int_distribution<std::uint16_t> ports(12'000, 32'000);
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint16_t port = ports(random);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_free = bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    close(probe);
    if (is_free) return port;
  }
  throw std::runtime_error("found no free loopback port");
}

}  // namespace spillway::test
