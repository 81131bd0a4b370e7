#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <sqlite3.h>

#include "sinks/sql/database.hpp"

namespace spillway::sqlite {

/// How a value is stored. What no other class holds exactly is text.
enum class Storage : std::uint8_t { text, integer, boolean, real, blob };

[[nodiscard]] Storage storage_of(const Type& type) noexcept;

/// An open file. Closing it rolls back.
class Connection {
 public:
  explicit Connection(const std::filesystem::path& file);

  sql::Rows query(const std::string& sql, const std::vector<std::string>& parameters = {});

  [[nodiscard]] sqlite3* handle() const noexcept { return handle_.get(); }
  /// Throws for the last failure, which concerns `subject`. SQLite's messages name objects, and never values.
  [[noreturn]] void fail(std::string_view subject) const;

 private:
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> handle_{nullptr, &sqlite3_close_v2};
};

/// A prepared statement that writes rows of `table`, if it names one.
class Statement {
 public:
  Statement(const Connection& connection, const std::string& sql, TableName table = {});

  /// Parameters count from 1. The text must last until the statement has run.
  void bind(int parameter, std::string_view text);
  /// NULL for any value that is not present.
  void bind(int parameter, const Value& value, Storage storage);
  void bind_flag(int parameter, bool flag) { check(sqlite3_bind_int(handle(), parameter, flag ? 1 : 0)); }

  /// False after the last row, when the statement is ready to run again.
  bool step();
  /// Runs a statement that gives no rows. True if it changed any.
  bool run();

  [[nodiscard]] sqlite3_stmt* handle() const noexcept { return handle_.get(); }

 private:
  void check(int status) const;

  const Connection& connection_;
  TableName table_;
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> handle_{nullptr, &sqlite3_finalize};
};

}  // namespace spillway::sqlite
