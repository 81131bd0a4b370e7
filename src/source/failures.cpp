#include "source/failures.hpp"

#include <algorithm>
#include <initializer_list>

#include <fmt/format.h>

#include "model/text.hpp"

namespace spillway::source {
namespace {

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return text.starts_with(prefix); });
}

/// Whether libpq's own words hold any of the phrases. What it quotes is a host or path, and may hold anything.
bool says_any(std::string_view message, std::initializer_list<std::string_view> phrases) {
  const std::vector<std::string_view> parts = model::split(message, '"');
  std::string words;
  for (std::size_t i = 0; i < parts.size(); i += 2) words += parts[i];
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return words.find(phrase) != std::string::npos; });
}

/// Shutdowns, cancellations, conflicts with recovery, locks, a slot in use, and a server out of connections or disk.
bool is_passing(std::string_view sqlstate) {
  return starts_with_any(sqlstate, {"57", "40", "25P", "55006", "55P03", "53300", "53100"}) ||
         (sqlstate.starts_with("08") && sqlstate != "08P01");
}

std::string describe(const PGresult* result, std::string_view sqlstate) {
  // These classes speak of connections, objects, rights and resources, never of rows.
  if (starts_with_any(sqlstate, {"08", "0A", "25", "28", "3D", "40", "42", "53", "55", "57", "58"})) {
    const std::string_view hint = field(result, PG_DIAG_MESSAGE_HINT);
    return fmt::format("{}{}{}", field(result, PG_DIAG_MESSAGE_PRIMARY), hint.empty() ? "" : ". ", hint);
  }
  std::string text = fmt::format("the server failed in {}", field(result, PG_DIAG_SOURCE_FUNCTION));
  for (const char code : {PG_DIAG_SCHEMA_NAME, PG_DIAG_TABLE_NAME, PG_DIAG_COLUMN_NAME}) {
    if (const std::string_view name = field(result, code); !name.empty()) text += fmt::format(" \"{}\"", name);
  }
  return text + ". Its message may quote data, so look for it in the server's log";
}

/// libpq's own lines, without its advice and the server's source locations.
std::string tidy(std::string_view message) {
  std::vector<std::string_view> lines = model::split(message, '\n');
  std::erase_if(lines, [](std::string_view line) {
    return line.empty() || starts_with_any(line, {"\t", "LOCATION:"});
  });
  return fmt::format("{}", fmt::join(lines, "; "));
}

/// libpq has no other way to give the code for a failed connection: a verbose message has `FATAL:  28P01: text`.
std::string_view last_sqlstate(std::string_view message) {
  constexpr std::string_view before = ":  ";
  constexpr std::size_t length = 5;
  std::string_view found;
  for (std::size_t at = message.find(before); at != std::string_view::npos; at = message.find(before, at + 1)) {
    const std::string_view rest = message.substr(at + before.size());
    if (rest.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == length && rest[length] == ':') {
      found = rest.substr(0, length);
    }
  }
  return found;
}

}  // namespace

std::string_view field(const PGresult* result, int code) {
  const char* const text = PQresultErrorField(result, code);
  return text == nullptr ? "" : text;
}

void throw_link_lost(std::string_view cause) {
  throw Setback(Outlook::passing, ErrorCode::connection_failed, fmt::format("the connection was lost: {}", cause));
}

void throw_failure(const PGconn* connection, const PGresult* result) {
  const std::string_view sqlstate = field(result, PG_DIAG_SQLSTATE);
  if (sqlstate.empty()) {
    // libpq's message may start with an earlier one of the server's, so only its own last line is safe.
    const std::string lines = tidy(PQerrorMessage(connection));
    const std::size_t last = lines.rfind("; ");
    throw_link_lost(last == std::string::npos ? lines : lines.substr(last + 2));
  }
  const std::string message = describe(result, sqlstate);
  if (sqlstate == "55006") throw Setback(Outlook::passing, ErrorCode::slot_in_use, message, sqlstate);
  if (is_passing(sqlstate)) throw Setback(Outlook::passing, ErrorCode::connection_failed, message, sqlstate);
  if (sqlstate == "42501") throw Error(ErrorCode::permission_denied, message, sqlstate);
  if (starts_with_any(sqlstate, {"0A", "22", "42", "54", "53400"})) {
    throw Error(ErrorCode::server_error, message, sqlstate);
  }
  // The codes are too coarse to tell more. The checks of the next connection will, if it is about the slot.
  throw Setback(Outlook::doubtful, ErrorCode::server_error, message, sqlstate);
}

void check_parameters(const PGconn* connection) {
  const std::string_view message = model::trim(PQerrorMessage(connection));
  if (PQstatus(connection) == CONNECTION_BAD && says_any(message, {"invalid ", "could not match", "service"}) &&
      !says_any(message, {"connection to server", "could not translate"})) {
    throw Error(ErrorCode::invalid_option, fmt::format("in conninfo or a PG* variable: {}", message));
  }
}

Setback connect_failure(const PGconn* connection) {
  const std::string message = tidy(PQerrorMessage(connection));
  const std::string_view sqlstate = last_sqlstate(message);
  const auto failure = [&](Outlook outlook, ErrorCode code, std::string_view remedy) {
    return Setback(outlook, code, fmt::format("{}. {}", message, remedy), sqlstate);
  };
  if (sqlstate.starts_with("28") || PQconnectionNeedsPassword(connection) != 0) {
    return failure(Outlook::refused, ErrorCode::authentication_failed, "Check the user, the password and pg_hba.conf");
  }
  if (sqlstate == "42501") {
    return failure(
        Outlook::refused, ErrorCode::permission_denied,
        fmt::format("The user needs CONNECT on the database, and ALTER ROLE \"{}\" REPLICATION", PQuser(connection)));
  }
  if (is_passing(sqlstate)) return failure(Outlook::passing, ErrorCode::connection_failed, "It should pass");
  if (!sqlstate.empty() || says_any(message, {"certificate", "does not support SSL", "channel binding"})) {
    return failure(Outlook::refused, ErrorCode::connection_failed, "Check conninfo");
  }
  return failure(Outlook::unreachable, ErrorCode::connection_failed, "Check conninfo, and that the server is running");
}

}  // namespace spillway::source
