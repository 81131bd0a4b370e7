#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <libpq-fe.h>

#include "source/result.hpp"
#include "source/transcoder.hpp"
#include "source/waiter.hpp"

namespace spillway::source {

using ConnectionHandle = std::unique_ptr<PGconn, decltype(&PQfinish)>;

/// An established libpq connection that blocks only in its `Waiter`. Failures are thrown as failures.hpp says.
class Connection {
 public:
  /// `patience` is how long a query may take.
  Connection(ConnectionHandle handle, Waiter& waiter, std::chrono::milliseconds patience);

  /// Runs one or more statements. The result is the last one's, or the start of a COPY.
  Result query(const std::string& sql) { return query(sql, Clock::now() + patience_); }
  Result query(const std::string& sql, Instant deadline);

  /// The halves of `query`. `await` gives none if the deadline comes first, and may be called again.
  void send(const std::string& sql);
  [[nodiscard]] std::optional<Result> await(Instant deadline);

  enum class Copy : std::uint8_t { data, dry, done };

  /// During a COPY: the next message, valid until the next call. Never waits. `dry` means that the socket is empty, and
  /// after `done`, `await` gives the outcome.
  [[nodiscard]] Copy read_copy(std::string_view& message);
  void write_copy(std::string_view message);

  /// Afterwards it is fit only to be destroyed.
  void hang_up() noexcept { handle_.reset(); }

  /// Has the server send text unconverted, for `transcoder()` to convert.
  void use_database_encoding();
  [[nodiscard]] Transcoder* transcoder() noexcept { return transcoder_ ? &*transcoder_ : nullptr; }

  [[nodiscard]] PGconn* get() const noexcept { return handle_.get(); }
  [[nodiscard]] int socket() const noexcept { return PQsocket(get()); }
  [[nodiscard]] std::int32_t pid() const noexcept { return PQbackendPID(get()); }
  [[nodiscard]] int major_version() const noexcept { return PQserverVersion(get()) / 10'000; }
  [[nodiscard]] bool is_standby() const noexcept { return reported("in_hot_standby") == "on"; }
  [[nodiscard]] std::string_view database_encoding() const noexcept { return reported("server_encoding"); }
  /// False for UTF-8 itself, and for the two encodings that have no conversion to it.
  [[nodiscard]] bool converts_text() const noexcept;
  [[nodiscard]] Waiter& waiter() const noexcept { return *waiter_; }

 private:
  /// A setting that the server reports by itself.
  [[nodiscard]] std::string_view reported(const char* setting) const noexcept;
  /// Whether bytes may be there to read, in the socket or in the TLS layer.
  [[nodiscard]] bool has_input() const noexcept;

  ConnectionHandle handle_;
  Waiter* waiter_;
  std::chrono::milliseconds patience_;
  Result last_result_;
  std::unique_ptr<char, decltype(&PQfreemem)> copy_message_{nullptr, PQfreemem};
  std::optional<Transcoder> transcoder_;
};

/// SQL for any text, whatever `standard_conforming_strings` says.
[[nodiscard]] std::string literal(std::string_view text);
[[nodiscard]] std::string identifier(std::string_view name);

/// `text` between two `mark`s, with those inside doubled.
[[nodiscard]] std::string enclose(std::string_view text, char mark);

}  // namespace spillway::source
