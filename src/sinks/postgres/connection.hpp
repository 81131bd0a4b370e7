#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include <libpq-fe.h>
#include <spillway/conninfo.hpp>

#include "sinks/sql/database.hpp"

namespace spillway::postgres {

/// Thrown when no server takes connections at the address. It may only be down for a while.
class Unreachable : public RetryLater {
 public:
  explicit Unreachable(std::string reason) : RetryLater(std::chrono::seconds(1), std::move(reason)) {}
};

/// A `COPY FROM STDIN`, and what its format puts before the first row. No format needs anything after the last.
struct CopyCommand {
  std::string sql;
  std::string_view header;
};

/// A connection to the target that waits for an answer only when asked to, so that the server works while the caller
/// prepares what comes next. A failure surfaces in a later call, and in the order of the statements.
class Connection {
 public:
  /// Throws `invalid_option`, `Unreachable`, or `sink_failed` if a server is there and refuses.
  Connection(ConnectionParameters target, std::chrono::milliseconds timeout);

  /// Waits for this statement and all before it.
  sql::Rows query(const std::string& sql, const std::vector<std::string>& parameters = {});

  /// The same for several, in one round trip.
  std::vector<sql::Rows> query_each(std::span<const char* const> statements,
                                    const std::vector<std::string>& parameters);

  /// Waits for all that was sent.
  void wait();

  /// Queues a statement.
  void send(const std::string& sql, const std::vector<std::string>& parameters = {}) {
    enqueue(sql, parameters, Format::text, {});
  }
  /// Queues a statement that writes to `table`, with parameters in binary form. If it touches another number of rows
  /// than `expected_rows`, the table has drifted.
  void send(const std::string& sql, std::span<const std::string> parameters, const TableName& table,
            std::optional<std::size_t> expected_rows = {});

  /// Has a statement planned afresh when it is next sent.
  void forget(const std::string& sql);

  /// Feeds a COPY, which stays open for more until anything else is sent.
  void copy(const CopyCommand& command, std::string_view data, const TableName& table);
  [[nodiscard]] bool is_copying(const CopyCommand& command) const noexcept { return copy_ == command.sql; }

  /// A setting that the server reports by itself.
  [[nodiscard]] std::string_view setting(const char* name) const noexcept;

 private:
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  struct Outstanding {
    std::optional<TableName> table{};  ///< Of a statement that carries rows.
    std::optional<std::size_t> expected_rows{};
    bool is_awaited = false;  ///< Its rows are wanted.
  };

  enum class Format : int { text = 0, binary = 1 };

  void enqueue(const std::string& sql, std::span<const std::string> parameters, Format format, Outstanding outstanding);
  const std::string& prepare(const std::string& sql);
  void put(std::string_view data);
  void end_copy();
  std::vector<sql::Rows> settle();
  Result take_result();
  [[nodiscard]] Result next() const { return {PQgetResult(connection_.get()), &PQclear}; }
  void check(int success) const;
  [[noreturn]] void fail(const PGresult* result, const Outstanding& statement) const;

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, &PQfinish};
  std::unordered_map<std::string, std::string> prepared_;  ///< Names, by SQL.
  std::size_t names_given_ = 0;
  std::deque<Outstanding> outstanding_;
  std::string copy_;  ///< The COPY that is open.
};

}  // namespace spillway::postgres
