#include "source/connection.hpp"

#include <openssl/ssl.h>

#include "source/failures.hpp"

namespace spillway::source {
namespace {

SSL* tls_of(PGconn* connection) noexcept { return static_cast<SSL*>(PQsslStruct(connection, "OpenSSL")); }

}  // namespace

Connection::Connection(ConnectionHandle handle, Waiter& waiter, std::chrono::milliseconds patience)
    : handle_(std::move(handle)), waiter_(&waiter), patience_(patience) {
  PQsetnonblocking(get(), 1);
  PQsetErrorVerbosity(get(), PQERRORS_SQLSTATE);  // so that no text of the server's gets into libpq's own messages
  // The server makes each message a TLS record, and without this each record takes two system calls.
  if (SSL* const tls = tls_of(get())) SSL_set_read_ahead(tls, 1);
}

Result Connection::query(const std::string& sql, Instant deadline) {
  send(sql);
  std::optional<Result> result = await(deadline);
  if (!result) throw_link_lost("the server did not answer in time");
  return std::move(*result);
}

void Connection::send(const std::string& sql) {
  last_result_ = Result();
  if (PQsendQuery(get(), transcoder_ ? transcoder_->from_utf8(sql).c_str() : sql.c_str()) == 0) {
    throw_failure(get(), nullptr);
  }
}

std::optional<Result> Connection::await(Instant deadline) {
  while (true) {
    while (PQisBusy(get()) != 0) {
      const short events = PQflush(get()) == 1 ? POLLIN | POLLOUT : POLLIN;
      if (!has_input() && !waiter_->await(socket(), events, deadline)) return std::nullopt;
      if (PQconsumeInput(get()) == 0) throw_failure(get(), last_result_.get());
    }
    Result result(PQgetResult(get()));
    if (result.status() == PGRES_COPY_BOTH || result.status() == PGRES_COPY_OUT) return result;
    const bool failed = last_result_.get() != nullptr && last_result_.status() == PGRES_FATAL_ERROR;
    if (result.get() == nullptr) {
      if (failed) throw_failure(get(), last_result_.get());
      return std::move(last_result_);
    }
    if (!failed) last_result_ = std::move(result);
  }
}

Connection::Copy Connection::read_copy(std::string_view& message) {
  copy_message_ = nullptr;
  // Read only when libpq has no whole message left, or its buffer would grow without limit.
  for (bool has_read = false;; has_read = true) {
    char* bytes = nullptr;
    const int size = PQgetCopyData(get(), &bytes, 1);
    if (size > 0) {
      copy_message_.reset(bytes);
      message = {bytes, static_cast<std::size_t>(size)};
      return Copy::data;
    }
    if (size == -1) return Copy::done;
    if (size == 0 && has_read && !has_input()) return Copy::dry;
    if (size < 0 || PQconsumeInput(get()) == 0) throw_failure(get(), nullptr);
  }
}

void Connection::write_copy(std::string_view message) {
  if (PQputCopyData(get(), message.data(), static_cast<int>(message.size())) < 0 || PQflush(get()) < 0) {
    throw_failure(get(), nullptr);
  }
}

bool Connection::has_input() const noexcept {
  // What OpenSSL has read ahead is invisible to poll(). It has none left only once it has asked for more.
  if (const SSL* const tls = tls_of(get()); tls != nullptr && SSL_has_pending(tls) != 0 && !SSL_want_read(tls)) {
    return true;
  }
  pollfd watched{socket(), POLLIN, 0};
  return ::poll(&watched, 1, 0) > 0;
}

void Connection::use_database_encoding() {
  query("SET client_encoding = 'SQL_ASCII'");
  transcoder_.emplace(std::string(database_encoding()));
}

std::string_view Connection::reported(const char* setting) const noexcept {
  const char* const value = PQparameterStatus(get(), setting);
  return value == nullptr ? "" : value;
}

bool Connection::converts_text() const noexcept {
  const std::string_view encoding = database_encoding();
  return encoding != "UTF8" && encoding != "SQL_ASCII" && encoding != "MULE_INTERNAL";
}

std::string enclose(std::string_view text, char mark) {
  std::string enclosed(1, mark);
  for (const char c : text) enclosed.append(c == mark ? 2 : 1, c);
  return enclosed += mark;
}

std::string literal(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '\\' ? 2 : 1, c);
  return 'E' + enclose(escaped, '\'');
}

std::string identifier(std::string_view name) { return enclose(name, '"'); }

}  // namespace spillway::source
