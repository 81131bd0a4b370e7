#include "sinks/sqlite/connection.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <system_error>

#include <fmt/format.h>
#include <spillway/convert.hpp>

namespace spillway::sqlite {

Storage storage_of(const Type& type) noexcept {
  switch (type.id) {
    case TypeId::int2:
    case TypeId::int4:
    case TypeId::int8:
    case TypeId::oid: return Storage::integer;
    case TypeId::boolean: return Storage::boolean;
    case TypeId::float4:
    case TypeId::float8: return Storage::real;
    case TypeId::bytea: return Storage::blob;
    default: return Storage::text;
  }
}

Connection::Connection(const std::filesystem::path& file) {
  // SQLite would let everyone read a new file. Its journal files take the mode of this one.
  if (const int created = ::open(file.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600); created >= 0) {
    ::close(created);
  }
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  if (status != SQLITE_OK) fail(file.string());
  sqlite3_extended_result_codes(opened, 1);
  sqlite3_busy_timeout(opened, 2000);
  // A commit must survive a power cut, as the source then forgets those changes. The source has seen to foreign keys.
  // Pages twice the default halve the system calls; still larger ones would slow scattered updates.
  constexpr const char* settings =
      "pragma page_size = 8192; pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = off; "
      "pragma cache_size = -16384; pragma journal_size_limit = 67108864";
  if (sqlite3_exec(opened, settings, nullptr, nullptr, nullptr) != SQLITE_OK) fail(file.string());
}

sql::Rows Connection::query(const std::string& sql, const std::vector<std::string>& parameters) {
  Statement statement(*this, sql);
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    statement.bind(sqlite3_bind_parameter_index(statement.handle(), fmt::format("${}", n + 1).c_str()), parameters[n]);
  }
  sql::Rows rows;
  while (statement.step()) {
    std::vector<std::string>& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement.handle()); ++column) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.handle(), column));
      row.emplace_back(text == nullptr ? "" : text);
    }
  }
  return rows;
}

void Connection::fail(std::string_view subject) const {
  const int code = sqlite3_errcode(handle()) & 0xff;
  std::string message = fmt::format("SQLite failed on {}: {}", subject, sqlite3_errmsg(handle()));
  if (code == SQLITE_CANTOPEN || code == SQLITE_IOERR) {
    message += ": " + std::generic_category().message(sqlite3_system_errno(handle()));
  }
  if (code == SQLITE_BUSY || code == SQLITE_FULL) throw RetryLater(std::chrono::seconds(1), std::move(message));
  throw Error(ErrorCode::sink_failed, message);
}

Statement::Statement(const Connection& connection, const std::string& sql, TableName table)
    : connection_(connection), table_(std::move(table)) {
  sqlite3_stmt* prepared = nullptr;
  const int status = sqlite3_prepare_v2(connection.handle(), sql.c_str(), -1, &prepared, nullptr);
  handle_.reset(prepared);
  check(status);
}

// A null pointer would bind NULL, and an empty view or vector may have one.
void Statement::bind(int parameter, std::string_view text) {
  const char* bytes = text.empty() ? "" : text.data();
  check(sqlite3_bind_text64(handle(), parameter, bytes, text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bind(int parameter, const Value& value, Storage storage) {
  if (!value.has_value()) return check(sqlite3_bind_null(handle(), parameter));
  switch (storage) {
    case Storage::text: return bind(parameter, value.text());
    case Storage::integer: return check(sqlite3_bind_int64(handle(), parameter, value.as<std::int64_t>()));
    case Storage::boolean: return bind_flag(parameter, value.as<bool>());
    case Storage::real: {
      // SQLite turns a NaN into NULL, but leaves the text alone.
      const auto number = value.as<double>();
      return std::isnan(number) ? bind(parameter, value.text())
                                : check(sqlite3_bind_double(handle(), parameter, number));
    }
    case Storage::blob: {
      const auto bytes = value.as<Bytes>();
      return check(bytes.empty()
                       ? sqlite3_bind_zeroblob(handle(), parameter, 0)
                       : sqlite3_bind_blob64(handle(), parameter, bytes.data(), bytes.size(), SQLITE_TRANSIENT));
    }
  }
}

bool Statement::step() {
  const int status = sqlite3_step(handle());
  if (status == SQLITE_ROW) return true;
  check(status == SQLITE_DONE ? sqlite3_reset(handle()) : status);
  return false;
}

bool Statement::run() {
  step();
  return sqlite3_changes(connection_.handle()) > 0;
}

void Statement::check(int status) const {
  if (status == SQLITE_OK) return;
  if (table_.name.empty()) connection_.fail("a statement");
  if (status == SQLITE_CONSTRAINT_PRIMARYKEY || status == SQLITE_CONSTRAINT_UNIQUE) {
    throw sql::drift(table_, sql::row_is_in_the_way(sqlite3_errmsg(connection_.handle())));
  }
  connection_.fail(sql::quote(table_));
}

}  // namespace spillway::sqlite
