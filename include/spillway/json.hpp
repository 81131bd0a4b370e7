#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <spillway/change.hpp>
#include <spillway/row.hpp>
#include <spillway/transaction.hpp>
#include <spillway/value.hpp>

// Whatever the input, all that is written here is valid JSON in valid UTF-8, and an object has no line break in it.
// docs/values.md shows the formats.

namespace spillway {

enum class JsonValues : std::uint8_t {
  json,  ///< What PostgreSQL's `to_json` gives in UTC; the text, as a string, where the `Type` does not describe it.
  text,  ///< The server's text, as a string.
};

enum class JsonFormat : std::uint8_t {
  spillway,  ///< `{"op":"insert","schema":...,"table":...,"new":{...}}`, between a `begin` and a `commit`.
  debezium,  ///< `{"before":...,"after":...,"source":{...},"op":"c","ts_ms":...}`.
};

struct JsonOptions {
  JsonFormat format = JsonFormat::spillway;
  JsonValues values = JsonValues::json;
};

/// Appends a quoted string. A byte that is not part of a UTF-8 character becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);

/// Appends a value, or `null` for SQL NULL. Throws `conversion_failed` without `is_known()`.
void append_json(std::string& out, const Value& value, JsonValues values = JsonValues::json);

/// Appends an object of the row's known columns.
void append_json(std::string& out, const Row& row, JsonValues values = JsonValues::json);

[[nodiscard]] std::string to_json(const Value& value, JsonValues values = JsonValues::json);
[[nodiscard]] std::string to_json(const Row& row, JsonValues values = JsonValues::json);

/// `value.as<Json>()` is `to_json(value)`: the document in a `json` or `jsonb` column, and any other value as JSON.
struct Json {
  std::string text{};

  friend bool operator==(const Json&, const Json&) = default;
};

template <>
struct Converter<Json> {
  static Json convert(const Value& value);
};

/// Turns events into JSON objects. It remembers how to write each table, so keep it, and give each thread its own.
///
/// Each call appends to `out`, with no final newline, or returns false and appends nothing if the format has nothing to
/// say of that event.
class JsonEncoder {
 public:
  explicit JsonEncoder(JsonOptions options = {});
  JsonEncoder(JsonEncoder&&) noexcept;
  JsonEncoder& operator=(JsonEncoder&&) noexcept;
  ~JsonEncoder();

  bool append_begin(std::string& out, const Transaction& transaction);
  /// One object, except that Debezium's format has one for each table of a truncate, with newlines between them.
  bool append_change(std::string& out, const Transaction& transaction, const Change& change);
  bool append_commit(std::string& out, const Transaction& transaction);

  /// A truncate as if it had named `table` alone: for a sink with a destination for each table.
  bool append_truncate(std::string& out, const Transaction& transaction, const Change& change, const Relation& table);

  /// `change.key()` as an object. False if the change has no row or the table no replica identity.
  bool append_key(std::string& out, const Change& change);

  /// The same as `append_json`, but faster for many rows.
  void append_row(std::string& out, const Row& row);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace spillway
