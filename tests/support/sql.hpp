#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

struct pg_conn;

namespace spillway::test {

/// A result's rows as text, with no value for NULL.
using Rows = std::vector<std::vector<std::optional<std::string>>>;
/// The values of `$1`, `$2` and so on.
using Parameters = std::vector<std::string>;

/// One connection, in UTF-8 unless `conninfo` says otherwise. Every failure throws `std::runtime_error`.
///
/// Without parameters, `sql` may hold several statements. They run as one transaction unless they say `begin` and
/// `commit`, and the result is the last one's.
class Sql {
 public:
  explicit Sql(const std::string& conninfo);

  void exec(const std::string& sql, const Parameters& parameters = {});
  [[nodiscard]] Rows rows(const std::string& sql, const Parameters& parameters = {});
  /// The first column, with NULL as the empty string.
  [[nodiscard]] std::vector<std::string> column(const std::string& sql, const Parameters& parameters = {});
  /// The first column of the only row.
  [[nodiscard]] std::string value(const std::string& sql, const Parameters& parameters = {});
  /// Whether the query gives one row, and that is true.
  [[nodiscard]] bool holds(const std::string& sql, const Parameters& parameters = {});

  /// The `PGconn`, for COPY and the like.
  [[nodiscard]] pg_conn* handle() const noexcept { return connection_.get(); }

 private:
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace spillway::test
