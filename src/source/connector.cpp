#include "source/connector.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "source/failures.hpp"

namespace spillway::source {
namespace {

using namespace std::chrono_literals;

constexpr int oldest_version = 14;

// A set value also outlasts a reload of the configuration.
constexpr std::string_view pin_settings = R"(
  SET search_path = ''; SET client_encoding = '{}'; SET client_min_messages = warning;
  SET DateStyle = 'ISO, MDY'; SET IntervalStyle = postgres; SET TimeZone = 'UTC'; SET lc_monetary = 'C';
  SET extra_float_digits = 3; SET bytea_output = hex; SET quote_all_identifiers = off;
  SET standard_conforming_strings = on; SET row_security = off; SET jit = off;
  SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0; SET lock_timeout = 0;
  SET idle_in_transaction_session_timeout = 0; SET idle_session_timeout = 0; {}
  SELECT pg_postmaster_start_time())";
constexpr std::string_view pins_since_17 = "SET transaction_timeout = 0;";

ConnectionHandle start(const Parameters& parameters) {
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : parameters) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  ConnectionHandle connection(PQconnectStartParams(keywords.data(), values.data(), 0), PQfinish);
  if (!connection) throw std::bad_alloc();
  PQsetErrorVerbosity(connection.get(), PQERRORS_VERBOSE);
  // By default libpq prints notices, which may quote data.
  PQsetNoticeReceiver(
      connection.get(), [](void* /*context*/, const PGresult* /*notice*/) {}, nullptr);
  return connection;
}

/// Gives all its waits together two seconds.
class HastyWaiter final : public Waiter {
 public:
  void wait(std::span<pollfd> sockets, Instant deadline) override {
    if (Clock::now() >= limit_) throw_link_lost("the server did not answer in time");
    Waiter::wait(sockets, std::min(deadline, limit_));
  }

 private:
  Instant limit_ = Clock::now() + 2s;
};

bool lists_several_hosts(Parameters in_effect) {
  return (in_effect["host"] + in_effect["hostaddr"]).find(',') != std::string::npos;
}

/// Cuts the lists of hosts down to those after the one that `connection` has got to. False if there are none.
bool skip_past_current_host(PGconn* connection, Parameters& parameters) {
  Parameters in_effect = parameters_of(connection);
  const auto hosts = model::split(in_effect[in_effect.contains("host") ? "host" : "hostaddr"], ',');
  const auto ports = model::split(in_effect["port"], ',');
  for (std::size_t i = 0; i + 1 < hosts.size(); ++i) {
    if (hosts[i] != PQhost(connection) || (ports.size() == hosts.size() && ports[i] != PQport(connection))) continue;
    for (const char* const keyword : {"host", "hostaddr", "port"}) {
      const auto list = model::split(in_effect[keyword], ',');
      if (list.size() != hosts.size()) continue;
      parameters[keyword] = fmt::format("{}", fmt::join(std::span(list).subspan(i + 1), ","));
    }
    return true;
  }
  return false;
}

}  // namespace

Connector::Connector(const Options& options, Waiter& waiter)
    : options_(options), waiter_(waiter), parameters_(parse_conninfo(options.conninfo)) {
  // No tcp_user_timeout: the stream has timers of its own, and a paused reader must not count as a dead link.
  parameters_.insert(
      {{"fallback_application_name", "spillway"}, {"keepalives_idle", "30"}, {"keepalives_interval", "10"}});
  parameters_["client_encoding"] = "SQL_ASCII";  // the only one that every database accepts
}

Connection Connector::connect(Role role) {
  Parameters parameters = parameters_;
  parameters["replication"] = role == Role::replication ? "database" : "off";
  try {
    if (options_.password) parameters["password"] = options_.password();
  } catch (...) {
    throw Setback(Outlook::refused, ErrorCode::authentication_failed, "the password callback threw an exception");
  }

  Connection connection(dial(std::move(parameters)), waiter_, 3 * options_.connect_timeout);
  if (connection.major_version() < oldest_version) {
    throw Error(ErrorCode::unsupported_server, fmt::format("this is PostgreSQL {}; upgrade to {} or later",
                                                           connection.major_version(), oldest_version));
  }
  // Asking for UTF-8 where there is no conversion would end the stream at the first odd byte.
  const std::string_view encoding = connection.converts_text() ? "UTF8" : connection.database_encoding();
  const std::string sql = fmt::format(pin_settings, encoding, connection.major_version() >= 17 ? pins_since_17 : "");
  stay_with(connection, connection.query(sql).begin().text());
  return connection;
}

void Connector::cancel_if_stopped(const Connection& busy, const std::function<void()>& wait) const {
  try {
    wait();
  } catch (const Error&) {
    throw;
  } catch (...) {
    cancel(busy);
    throw;
  }
}

void Connector::cancel(const Connection& busy) const {
  // PQcancel would wait for as long as the network is dead.
  HastyWaiter waiter;
  Connector hasty(options_, waiter);
  hasty.parameters_ = parameters_;
  hasty.server_started_at_ = server_started_at_;
  try {
    hasty.connect().query(fmt::format("SELECT pg_cancel_backend({})", busy.pid()));
  } catch (const Error&) {
    return;  // the command then runs to its end, as it would if this process had been killed
  }
}

ConnectionHandle Connector::dial(Parameters parameters) {
  while (true) {
    ConnectionHandle connection = start(parameters);
    check_parameters(connection.get());
    // Among several hosts, a standby that happens to come first is rarely the one meant.
    const Parameters in_effect = parameters_of(connection.get());
    if (lists_several_hosts(in_effect) && !parameters.contains("target_session_attrs") &&
        in_effect.at("target_session_attrs") == "any") {
      parameters["target_session_attrs"] = "primary";
      continue;
    }
    const bool in_time = complete(connection.get());
    if (in_time && PQstatus(connection.get()) == CONNECTION_OK) return connection;

    const Setback failure =
        in_time ? connect_failure(connection.get())
                : Setback(Outlook::unreachable, ErrorCode::connection_failed,
                          fmt::format("connecting to {}, port {}, timed out. Check conninfo and the network",
                                      PQhost(connection.get()), PQport(connection.get())));
    // libpq's asynchronous calls do not move on from a host that hangs or hangs up.
    if (failure.outlook() == Outlook::refused || !skip_past_current_host(connection.get(), parameters)) {
      throw Setback(failure);
    }
  }
}

bool Connector::complete(PGconn* connection) {
  const int seconds = model::parse_integer<int>(parameters_of(connection)["connect_timeout"]).value_or(0);
  const std::chrono::milliseconds timeout = seconds > 0 ? seconds * 1s : options_.connect_timeout;
  std::string host;
  Instant deadline;
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK && PQstatus(connection) != CONNECTION_BAD;
       state = PQconnectPoll(connection)) {
    if (std::string current = fmt::format("{}:{}", PQhostaddr(connection), PQport(connection)); current != host) {
      host = std::move(current);
      deadline = Clock::now() + timeout;
    }
    if (!waiter_.await(PQsocket(connection), state == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline)) return false;
  }
  return true;
}

void Connector::stay_with(Connection& connection, const std::string& started_at) {
  if (server_started_at_) {
    if (started_at == *server_started_at_) return;
    throw Setback(
        Outlook::doubtful, ErrorCode::connection_failed,
        "two connections to one address reached different servers. Connect directly, not through a load balancer");
  }
  server_started_at_ = started_at;
  parameters_["host"] = PQhost(connection.get());
  parameters_["hostaddr"] = PQhostaddr(connection.get());
  parameters_["port"] = PQport(connection.get());
  parameters_["target_session_attrs"] = "any";
}

}  // namespace spillway::source
