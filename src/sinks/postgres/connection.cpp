#include "sinks/postgres/connection.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace spillway::postgres {
namespace {

/// Bounds the answers that wait in libpq's buffer.
constexpr std::size_t max_outstanding = 2048;

std::string_view field(const PGresult* result, int name) {
  const char* text = PQresultErrorField(result, name);
  return text == nullptr ? "" : text;
}

/// Lost connection, deadlock, no resources, shutdown or cancellation, lock timeout, a primary turned standby.
bool is_transient(std::string_view sqlstate) {
  constexpr std::array prefixes{"08", "40", "53", "57", "55P03", "25006"};
  return std::any_of(prefixes.begin(), prefixes.end(), [&](const char* start) { return sqlstate.starts_with(start); });
}

/// The server's words if they cannot quote a value, and else only the objects that it names.
std::string describe(const PGresult* result, bool carries_rows) {
  const std::string_view sqlstate = field(result, PG_DIAG_SQLSTATE);
  const bool about_data = sqlstate.starts_with("22") || sqlstate.starts_with("23") || sqlstate.starts_with("P0");
  if (sqlstate == "42501" || (!carries_rows && !about_data)) return std::string(field(result, PG_DIAG_MESSAGE_PRIMARY));
  std::string text = "the target's log has the details";
  for (const auto& [kind, name] : {std::pair{"type", PG_DIAG_DATATYPE_NAME}, std::pair{"column", PG_DIAG_COLUMN_NAME},
                                   std::pair{"constraint", PG_DIAG_CONSTRAINT_NAME}}) {
    if (!field(result, name).empty()) text = fmt::format("{} {}; {}", kind, sql::quote(field(result, name)), text);
  }
  return text;
}

sql::Rows rows_of(const PGresult* result) {
  sql::Rows rows(static_cast<std::size_t>(PQntuples(result)));
  for (int row = 0; std::vector<std::string> & values : rows) {
    for (int column = 0; column < PQnfields(result); ++column) values.emplace_back(PQgetvalue(result, row, column));
    ++row;
  }
  return rows;
}

}  // namespace

Connection::Connection(ConnectionParameters target, std::chrono::milliseconds timeout) {
  target.insert({{"connect_timeout", std::to_string(std::chrono::ceil<std::chrono::seconds>(timeout).count())},
                 {"fallback_application_name", "spillway"},
                 {"keepalives_idle", "30"},
                 {"keepalives_interval", "10"},
                 {"keepalives_count", "3"}});
  target["client_encoding"] = "UTF8";
  std::vector<const char*> keys(target.size() + 1);  // a null ends each list
  std::vector<const char*> values(keys.size());
  for (std::size_t n = 0; const auto& [key, value] : target) {
    keys[n] = key.c_str();
    values[n++] = value.c_str();
  }
  const auto connect = [&] {
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), 0));
    return PQstatus(connection_.get()) == CONNECTION_OK;
  };
  const auto complaint = [&] {
    const std::string message = PQerrorMessage(connection_.get());
    return message.substr(0, message.find('\n'));
  };

  if (!connect()) {
    const PGPing server = PQpingParams(keys.data(), values.data(), 0);
    if (server == PQPING_NO_ATTEMPT) throw Error(ErrorCode::invalid_option, "in the target's conninfo: " + complaint());
    if (server != PQPING_OK) throw Unreachable("the target is down: " + complaint());
    // It may have come up between the two attempts.
    if (!connect()) throw Error(ErrorCode::sink_failed, "the target refuses us: " + complaint());
  }
  // A trigger's notice may quote a row.
  PQsetNoticeReceiver(
      connection_.get(), [](void*, const PGresult*) {}, nullptr);
}

sql::Rows Connection::query(const std::string& sql, const std::vector<std::string>& parameters) {
  return std::move(query_each(std::array{sql.c_str()}, parameters).at(0));
}

std::vector<sql::Rows> Connection::query_each(std::span<const char* const> statements,
                                              const std::vector<std::string>& parameters) {
  for (const char* const sql : statements) enqueue(sql, parameters, Format::text, {.is_awaited = true});
  return settle();
}

void Connection::wait() {
  end_copy();
  if (!outstanding_.empty()) settle();
}

void Connection::send(const std::string& sql, std::span<const std::string> parameters, const TableName& table,
                      std::optional<std::size_t> expected_rows) {
  enqueue(sql, parameters, Format::binary, {table, expected_rows});
  if (outstanding_.size() >= max_outstanding) settle();
}

void Connection::forget(const std::string& sql) {
  if (const auto statement = prepared_.extract(sql)) send("deallocate " + statement.mapped());
}

void Connection::copy(const CopyCommand& command, std::string_view data, const TableName& table) {
  if (!is_copying(command)) {
    wait();
    outstanding_.push_back({.table = table});
    check(PQsendQuery(connection_.get(), command.sql.c_str()));
    const Result started = next();
    if (PQresultStatus(started.get()) != PGRES_COPY_IN) fail(started.get(), outstanding_.back());
    copy_ = command.sql;
    put(command.header);
  }
  put(data);
}

void Connection::put(std::string_view data) {
  // Small pieces keep libpq's buffer small, and their lengths within an int.
  constexpr std::size_t piece = 1 << 16;
  for (std::size_t at = 0; at < data.size(); at += piece) {
    check(PQputCopyData(connection_.get(), &data[at], static_cast<int>(std::min(piece, data.size() - at))));
  }
}

std::string_view Connection::setting(const char* name) const noexcept {
  const char* value = PQparameterStatus(connection_.get(), name);
  return value == nullptr ? "" : value;
}

void Connection::enqueue(const std::string& sql, std::span<const std::string> parameters, Format format,
                         Outstanding outstanding) {
  end_copy();
  check(PQenterPipelineMode(connection_.get()));
  if (parameters.empty()) {
    check(PQsendQueryParams(connection_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0));
  } else {
    std::vector<const char*> values;
    std::vector<int> lengths;
    for (const std::string& parameter : parameters) {
      values.push_back(parameter.c_str());
      lengths.push_back(static_cast<int>(parameter.size()));
    }
    const std::vector<int> formats(parameters.size(), static_cast<int>(format));
    check(PQsendQueryPrepared(connection_.get(), prepare(sql).c_str(), static_cast<int>(values.size()), values.data(),
                              lengths.data(), formats.data(), 0));
  }
  outstanding_.push_back(std::move(outstanding));
}

const std::string& Connection::prepare(const std::string& sql) {
  const auto [entry, is_new] = prepared_.try_emplace(sql);
  if (is_new) {
    entry->second = fmt::format("spillway_{}", ++names_given_);
    check(PQsendPrepare(connection_.get(), entry->second.c_str(), sql.c_str(), 0, nullptr));
    outstanding_.emplace_back();
  }
  return entry->second;
}

void Connection::end_copy() {
  if (copy_.empty()) return;
  copy_.clear();
  check(PQputCopyEnd(connection_.get(), nullptr));
  take_result();
}

/// Empties the pipeline and leaves it, which COPY needs. Gives the rows of the awaited statements.
std::vector<sql::Rows> Connection::settle() {
  check(PQpipelineSync(connection_.get()));
  std::vector<sql::Rows> awaited;
  while (!outstanding_.empty()) {
    const bool is_awaited = outstanding_.front().is_awaited;
    if (const Result result = take_result(); is_awaited) awaited.push_back(rows_of(result.get()));
  }
  if (const Result sync = next(); PQresultStatus(sync.get()) != PGRES_PIPELINE_SYNC) fail(sync.get(), {});
  check(PQexitPipelineMode(connection_.get()));
  return awaited;
}

Connection::Result Connection::take_result() {
  const Outstanding& statement = outstanding_.front();
  Result result = next();
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) fail(result.get(), statement);
  if (statement.expected_rows && std::to_string(*statement.expected_rows) != PQcmdTuples(result.get())) {
    throw sql::drift(*statement.table, sql::row_is_missing);
  }
  // A null ends each statement's results.
  if (const Result extra = next()) fail(extra.get(), statement);
  outstanding_.pop_front();
  return result;
}

void Connection::check(int success) const {
  if (success != 1) fail(nullptr, {});
}

void Connection::fail(const PGresult* result, const Outstanding& statement) const {
  const std::string_view sqlstate = field(result, PG_DIAG_SQLSTATE);
  // Two instances can race to create a table, and the loser learns of it from a catalog's unique index.
  const bool lost_race = sqlstate == "23505" && field(result, PG_DIAG_SCHEMA_NAME) == "pg_catalog";
  if (sqlstate.empty()) throw RetryLater(std::chrono::seconds(1), "the connection to the target was lost");
  const std::string cause = describe(result, statement.table.has_value());
  if (is_transient(sqlstate) || lost_race) {
    throw RetryLater(std::chrono::seconds(1),
                     fmt::format("the target is unavailable: {} (SQLSTATE {})", cause, sqlstate));
  }
  if (!statement.table) {
    throw Error(ErrorCode::sink_failed, fmt::format("the target refused a statement: {}", cause), sqlstate);
  }
  if (sqlstate == "23505" || sqlstate == "23P01") {
    throw sql::drift(*statement.table, sql::row_is_in_the_way(cause), sqlstate);
  }
  throw Error(ErrorCode::sink_failed,
              fmt::format("the target refused rows of {} ({}). Its table must accept all that the source's does",
                          sql::quote(*statement.table), cause),
              sqlstate);
}

}  // namespace spillway::postgres
