#include "sinks/mirror_fixture.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <sqlite3.h>
#include <spillway/sinks/postgres.hpp>
#include <spillway/sinks/sqlite.hpp>

#include "sinks/sql/database.hpp"

namespace spillway::test {
namespace {

class PostgresTarget final : public Target {
 public:
  explicit PostgresTarget(Cluster& cluster) : database_(cluster) {}

  std::unique_ptr<Sink> make_sink(Stream& stream) override { return make_postgres_sink(stream, {.conninfo = uri()}); }
  [[nodiscard]] std::string uri() const override { return database_.uri(); }
  // A new session each time, as some tests restart the server.
  Rows run(const std::string& sql) override { return database_.connect().rows(sql); }
  [[nodiscard]] std::string copy_of(const std::string& schema, const std::string& table) const override {
    return sql::quote(TableName{schema, table});
  }

 private:
  Database database_;
};

class SqliteTarget final : public Target {
 public:
  std::unique_ptr<Sink> make_sink(Stream& stream) override { return make_sqlite_sink(stream, {.file = file_}); }
  [[nodiscard]] std::string uri() const override { return "sqlite:" + file_.string(); }

  Rows run(const std::string& sql) override {
    if (!connection_) {
      sqlite3* opened = nullptr;
      sqlite3_open(file_.c_str(), &opened);
      connection_.reset(opened);
      sqlite3_busy_timeout(opened, 10'000);
    }
    Rows rows;
    const auto collect = [](void* into, int count, char** values, char** /*names*/) {
      auto& row = static_cast<Rows*>(into)->emplace_back();
      for (const char* value : std::span(values, static_cast<std::size_t>(count))) {
        row.push_back(value == nullptr ? std::nullopt : std::optional<std::string>(value));
      }
      return 0;
    };
    if (sqlite3_exec(connection_.get(), sql.c_str(), collect, &rows, nullptr) != SQLITE_OK) {
      throw std::runtime_error(sqlite3_errmsg(connection_.get()));
    }
    return rows;
  }

  [[nodiscard]] std::string copy_of(const std::string& schema, const std::string& table) const override {
    return sql::quote(schema == "public" ? table : schema + '.' + table);
  }

 private:
  TempDir directory_;
  std::filesystem::path file_ = directory_ / "copy.db";
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, &sqlite3_close};
};

std::string first_not_in(const Rows& rows, const Rows& others) {
  Rows only;
  std::set_difference(rows.begin(), rows.end(), others.begin(), others.end(), std::back_inserter(only));
  std::string text = std::to_string(only.size());
  if (only.empty()) return text;
  for (const auto& value : only[0]) text += '|' + value.value_or("NULL").substr(0, 60);
  return text;
}

}  // namespace

Mirroring::Mirroring(Engine engine, Cluster& cluster)
    : options{.conninfo = source.conninfo(), .slot = "s", .publications = {"p"}, .until = Now{}} {
  if (engine == Engine::postgres) {
    target = std::make_unique<PostgresTarget>(cluster);
  } else {
    target = std::make_unique<SqliteTarget>();
  }
  make_sink = [this](Stream& stream) { return target->make_sink(stream); };
}

void Mirroring::start(const std::string& sql) {
  source.exec(sql);
  if (source.value("select count(*) from pg_publication") == "0") source.exec("create publication p for all tables");
  source.create_slot(options.slot);
}

Stats Mirroring::catch_up() {
  Stream stream(options);
  stream.run(*make_sink(stream));
  return stream.stats();
}

std::string Mirroring::halt() {
  try {
    catch_up();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string Mirroring::difference() {
  const Rows tables = source.rows(R"(
    select schemaname, tablename, case relkind when 'r' then 'only' else '' end,
      (select string_agg('"' || replace(attname, '"', '""') || '"', ',') from pg_attribute
       where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''),
      coalesce(to_jsonb(p) ->> 'rowfilter', 'true')
    from pg_publication_tables p join pg_class c on c.oid = format('%I.%I', schemaname, tablename)::regclass)");
  if (tables.empty()) return "nothing is published";
  for (const auto& table : tables) {
    Rows wanted = source.rows(fmt::format("select {} from {} {} where {}", *table[3], *table[2],
                                          sql::quote(TableName{*table[0], *table[1]}), *table[4]));
    Rows got = target->run(fmt::format("select {} from {}", *table[3], target->copy_of(*table[0], *table[1])));
    std::sort(wanted.begin(), wanted.end());
    std::sort(got.begin(), got.end());
    if (got == wanted) continue;
    return fmt::format("{}: missing {}, extra {}", *table[1], first_not_in(wanted, got), first_not_in(got, wanted));
  }
  return {};
}

Command Mirroring::mirror_command(const Command& flags) const {
  Command command{program("spillway-mirror"),
                  "--dsn",
                  options.conninfo,
                  "--slot",
                  options.slot,
                  "--publication",
                  "p",
                  "--to",
                  target->uri()};
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

}  // namespace spillway::test
