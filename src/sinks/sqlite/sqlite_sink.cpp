#include <spillway/sinks/sqlite.hpp>

#include <fmt/format.h>

#include "sinks/sql/mirror.hpp"
#include "sinks/sqlite/writer.hpp"

namespace spillway::sqlite {
namespace {

using sql::quote;

/// Its tables have no schema.
class SqliteDatabase final : public sql::Database {
 public:
  explicit SqliteDatabase(const std::filesystem::path& file) : connection_(file) {}

  sql::Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    queue_.run();
    return connection_.query(sql, parameters);
  }
  void begin() override { execute("begin immediate"); }
  void commit() override { execute("commit"); }

  bool is_source(Catalog& /*source*/) override { return false; }

  /// SQLite ignores the case of ASCII letters only.
  [[nodiscard]] std::string fold(std::string_view identifier) const override {
    std::string folded(identifier);
    for (char& c : folded) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return folded;
  }

  std::string type_for(const Column& column, const ColumnDefinition& /*definition*/) override {
    switch (storage_of(*column.type)) {
      case Storage::integer: return "INTEGER";
      case Storage::boolean: return "BOOLEAN";
      case Storage::real: return "REAL";
      case Storage::blob: return "BLOB";
      case Storage::text: break;
    }
    return "TEXT";
  }

  std::optional<sql::TargetTable> inspect(const TableName& table) override {
    sql::TargetTable found;
    sql::UniqueKey primary_key;
    for (const auto& row : query("select name, upper(type), hidden, pk from pragma_table_xinfo($1)", {table.name})) {
      found.columns.push_back({row[0], row[1], row[2] != "0"});
      if (row[3] != "0") primary_key.columns.push_back(row[0]);
    }
    if (found.columns.empty()) return std::nullopt;
    if (!primary_key.columns.empty()) found.keys.push_back(primary_key);

    for (const auto& index :
         query(R"(select name from pragma_index_list($1) where "unique" and not partial)", {table.name})) {
      sql::UniqueKey& key = found.keys.emplace_back();
      // An expression comes as a column without a name, which no relation has.
      for (const auto& row : query(R"(select i.name, c."notnull" from pragma_index_info($1) i )"
                                   "left join pragma_table_xinfo($2) c using (cid)",
                                   {index[0], table.name})) {
        key.columns.push_back(row[0]);
        key.nullable |= row[1] != "1";
      }
    }
    found.make_writer = [this](sql::Mapping mapping) {
      std::vector<Storage> storage = storage_for(*mapping.relation, mapping.target);
      return std::make_unique<Writer>(connection_, queue_, std::move(mapping), std::move(storage));
    };
    return found;
  }

  void make_room_for(const TableName& /*table*/) override {}

  void rename(const TableName& from, const TableName& to) override {
    execute("drop index if exists " + match_index_of(from));
    execute(fmt::format("alter table {} rename to {}", quote(from), quote(to)));
  }

  void create_index(const TableName& table, const sql::Names& columns, bool unique) override {
    // Any name will do, as long as nothing in the file has it.
    const std::string name = "spillway_key_" + query("select lower(hex(randomblob(8)))", {})[0][0];
    execute(fmt::format("create {}index {} on {} ({})", unique ? "unique " : "", name, quote(table), quote(columns)));
  }

  void add_column(const TableName& table, const Column& column, const std::string& type,
                  const InitialValue& value) override {
    execute(fmt::format("alter table {} add {} {}", quote(table), quote(column.name), type));
    if (value.text) fill_column(table, column, value);
  }

  void fill_column(const TableName& table, const Column& column, const InitialValue& value) override {
    queue_.run();
    const Relation lone_column(RelationId{}, table.schema, table.name, ReplicaIdentity::nothing, {column});
    const Cell cell = value.text ? Cell{*value.text, ValueState::present} : Cell{{}, ValueState::null};
    Statement fill(connection_,
                   fmt::format("update {0} set {1} = ?1 where {1} is not ?1", quote(table), quote(column.name)), table);
    fill.bind(1, Value(cell, lone_column, 0), storage_for(lone_column, table)[0]);
    fill.run();
  }

  /// Types that differ only in width have one type here.
  void retype_column(const TableName& /*table*/, const std::string& /*column*/, const std::string& /*type*/) override {}

 private:
  std::vector<Storage> storage_for(const Relation& relation, const TableName& table) {
    std::vector<Storage> storage;
    for (const Column& column : relation.columns()) {
      const char* declared = nullptr;
      if (sqlite3_table_column_metadata(connection_.handle(), "main", table.name.c_str(), column.name.c_str(),
                                        &declared, nullptr, nullptr, nullptr, nullptr) != SQLITE_OK) {
        connection_.fail(quote(table));
      }
      storage.push_back(storage_in(table, column, declared == nullptr ? "" : declared));
    }
    return storage;
  }

  Connection connection_;
  InsertQueue queue_;
};

}  // namespace
}  // namespace spillway::sqlite

namespace spillway {

std::unique_ptr<Sink> make_sqlite_sink(Stream& stream, SqliteSinkOptions options) {
  if (options.file.empty()) throw Error(ErrorCode::invalid_option, "the SQLite sink needs a file");
  if (!options.target_of) {
    options.target_of = [](const TableName& table) {
      return table.schema == "public" ? table.name : table.schema + '.' + table.name;
    };
  }
  // To SQLite, an absolute path is never a URI or `:memory:`.
  return sql::make_mirror(stream,
                          {.name = std::move(options.name),
                           .checkpoint_table = {.schema = {}, .name = std::move(options.checkpoint_table)},
                           .target_of =
                               [name_of = std::move(options.target_of)](const TableName& table) {
                                 return TableName{{}, name_of(table)};
                               },
                           .connect = [file = std::filesystem::absolute(
                                           options.file)] { return std::make_unique<sqlite::SqliteDatabase>(file); }});
}

}  // namespace spillway
