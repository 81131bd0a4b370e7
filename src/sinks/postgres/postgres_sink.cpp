#include <spillway/sinks/postgres.hpp>

#include <map>

#include <fmt/format.h>

#include "sinks/postgres/writer.hpp"
#include "sinks/sql/mirror.hpp"

namespace spillway::postgres {
namespace {

using sql::quote;

/// Sets those of these settings that the server has.
constexpr const char* settings_query = R"(
  select pg_catalog.set_config(name, value, false) from pg_catalog.pg_settings join (values
    -- Read values as the source wrote them.
    ('search_path', ''), ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
    ('bytea_output', 'hex'), ('TimeZone', 'UTC'), ('lc_monetary', 'C'), ('xmloption', 'content'), ('array_nulls', 'on'),
    ('standard_conforming_strings', 'on'), ('quote_all_identifiers', 'off'),
    -- Fail rather than miss rows, and take as long as the source's transactions need.
    ('row_security', 'off'), ('default_transaction_isolation', 'read committed'), ('statement_timeout', '0'),
    ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'), ('transaction_timeout', '0'),
    -- Let go of the checkpoint soon after our host has vanished.
    ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'),
    -- Commit durably, also after a reload of the configuration.
    ('synchronous_commit', coalesce(nullif(pg_catalog.current_setting('synchronous_commit'), 'off'), 'local')),
    -- See `Statements`.
    ('plan_cache_mode', 'force_generic_plan'), ('enable_seqscan', 'off'), ('cpu_index_tuple_cost', '1'), ('jit', 'off')
  ) wanted(name, value) using (name))";

/// Replica mode turns off triggers and foreign keys: the source has applied them, and sends what they did.
constexpr const char* replica_mode_query = R"(
  do $$ begin set session_replication_role = replica; exception when insufficient_privilege then null; end $$)";

class PostgresDatabase final : public sql::Database {
 public:
  PostgresDatabase(const ConnectionParameters& target, std::chrono::milliseconds timeout)
      : connection_(target, timeout) {
    connection_.query(settings_query);
    connection_.query(replica_mode_query);
    replica_mode_ = connection_.query("show session_replication_role")[0][0] == "replica";
    // Such a database takes any bytes, as its source may have.
    if (connection_.setting("server_encoding") == "SQL_ASCII") connection_.query("set client_encoding = 'SQL_ASCII'");
  }

  sql::Rows query(const std::string& sql, const std::vector<std::string>& parameters) override {
    backlog_.send();
    return connection_.query(sql, parameters);
  }
  void send(const std::string& sql, const std::vector<std::string>& parameters) override {
    backlog_.send();
    connection_.send(sql, parameters);
  }
  void begin() override { connection_.send("begin"); }
  void commit() override {
    // Drift shows in row counts, which must all be in before the COMMIT leaves.
    backlog_.send();
    connection_.wait();
    execute("commit");
  }

  bool is_source(Catalog& source) override {
    if (!is_source_) is_source_ = query(Catalog::instance_query, {})[0][0] == source.instance();
    return *is_source_;
  }

  [[nodiscard]] std::string fold(std::string_view identifier) const override { return std::string(identifier); }

  // The limit is in the database's encoding, where a name may be shorter than in ours.
  void check_length(const std::string& identifier) override {
    constexpr std::size_t longest = 63;
    if (identifier.size() <= longest || query("select $1::text::name", {identifier})[0][0] == identifier) return;
    throw Error(ErrorCode::schema_conflict,
                fmt::format("the name {} is longer than the {} bytes that the target keeps. Choose a shorter one",
                            quote(identifier), longest));
  }

  /// Text can hold the values of a type that the target lacks.
  std::string type_for(const Column& /*column*/, const ColumnDefinition& definition) override {
    for (const std::string& type : {definition.type, definition.base_type}) {
      if (type.empty()) continue;
      const auto [known, is_new] = has_type_.try_emplace(type);
      if (is_new) known->second = query("select to_regtype($1) is not null", {type})[0][0] == "t";
      if (known->second) return type;
    }
    return "text";
  }

  std::optional<sql::TargetTable> inspect(const TableName& table) override {
    std::optional<TableFacts> facts = read_facts(table);
    if (!facts) return std::nullopt;
    sql::TargetTable found;
    found.columns.assign(facts->columns.begin(), facts->columns.end());
    std::copy_if(facts->indexes.begin(), facts->indexes.end(), std::back_inserter(found.keys),
                 [](const TableFacts::Index& index) { return index.unique; });
    found.make_writer = [this, known = std::move(*facts)](sql::Mapping mapping) {
      refuse_live_hooks(mapping.target, known);
      return std::make_unique<Writer>(connection_, backlog_, std::move(mapping), known);
    };
    return found;
  }

  // IF NOT EXISTS would ask for the right to create schemas either way.
  void make_room_for(const TableName& table) override {
    const std::string schema = quote(table.schema);
    if (query("select to_regnamespace($1) is null", {schema})[0][0] == "t") execute("create schema " + schema);
  }

  void clear(const TableName& table) override { execute(facts_for_writing(table).clear()); }

  // By way of a third name, as the old one may be taken in the new schema, and the new one in the old.
  void rename(const TableName& from, const TableName& to) override {
    TableName table = from;
    if (from.schema != to.schema) {
      table.name = "spillway_moving_table";
      execute(fmt::format("alter table {} rename to {}", quote(from), quote(table.name)));
      execute(fmt::format("alter table {} set schema {}", quote(table), quote(to.schema)));
      table.schema = to.schema;
    }
    execute(fmt::format("alter table {} rename to {}", quote(table), quote(to.name)));
  }

  void create_index(const TableName& table, const sql::Names& columns, bool unique) override {
    execute(fmt::format("create {}index on {} ({})", unique ? "unique " : "", quote(table), quote(columns)));
  }

  // A constant default reaches the old rows without a rewrite, and stays with them when it is dropped.
  void add_column(const TableName& table, const Column& column, const std::string& type,
                  const InitialValue& value) override {
    execute(fmt::format("alter table {} add {} {} default {}", quote(table), quote(column.name), type, literal(value)));
    execute(fmt::format("alter table {} alter {} drop default", quote(table), quote(column.name)));
  }

  void fill_column(const TableName& table, const Column& column, const InitialValue& value) override {
    const TableFacts facts = facts_for_writing(table);
    execute(fmt::format("update {0} set {1} = {2} where {1}::text is distinct from {2}::{3}::text", facts.own_rows,
                        quote(column.name), literal(value), facts.column(column.name).type));
  }

  void retype_column(const TableName& table, const std::string& column, const std::string& type) override {
    execute(fmt::format("alter table {} alter {} type {}", quote(table), quote(column), type));
  }

 private:
  std::optional<TableFacts> read_facts(const TableName& table) {
    check_length(table.schema);
    check_length(table.name);
    backlog_.send();
    return TableFacts::read(connection_, table);
  }

  TableFacts facts_for_writing(const TableName& table) {
    TableFacts facts = read_facts(table).value();
    refuse_live_hooks(table, facts);
    return facts;
  }

  void refuse_live_hooks(const TableName& table, const TableFacts& facts) const {
    if (!facts.origin_hooks || replica_mode_) return;
    throw Error(ErrorCode::permission_denied,
                fmt::format("the target's table {} has foreign keys, triggers or rules, which would repeat what the "
                            "source has done, and our role may not turn them off. As a superuser, run ALTER ROLE "
                            "... SET session_replication_role = replica",
                            quote(table)));
  }

  std::string literal(const InitialValue& value) {
    return value.text ? query("select quote_literal($1::text)", {*value.text})[0][0] : "null";
  }

  Connection connection_;
  Backlog backlog_;
  bool replica_mode_ = false;
  std::optional<bool> is_source_;
  std::map<std::string, bool> has_type_;
};

ConnectionParameters parse_target(std::string_view conninfo) {
  try {
    return parse_conninfo(conninfo);
  } catch (const Error& error) {
    throw Error(error.code(), "the target's " + error.message());
  }
}

/// Waits out a target that has gone down for as long as it takes. One that is not there at the start, or that has begun
/// to refuse us, is given `Options::connect_patience`.
class Connector {
 public:
  Connector(std::string_view conninfo, const Options& options)
      : target_(parse_target(conninfo)), timeout_(options.connect_timeout), patience_(options.connect_patience) {}

  std::unique_ptr<sql::Database> operator()() {
    try {
      auto database = std::make_unique<PostgresDatabase>(target_, timeout_);
      reached_ = true;
      failing_since_.reset();
      return database;
    } catch (const Unreachable& outage) {
      if (!reached_ && out_of_patience()) throw Error(ErrorCode::sink_failed, outage.what());
      throw;
    } catch (const Error& refusal) {
      if (!reached_ || out_of_patience()) throw;
      throw RetryLater(std::chrono::seconds(1), refusal.message());
    }
  }

 private:
  bool out_of_patience() {
    const auto now = std::chrono::steady_clock::now();
    if (!failing_since_) failing_since_ = now;
    return now - *failing_since_ >= patience_;
  }

  ConnectionParameters target_;
  std::chrono::milliseconds timeout_;
  std::chrono::milliseconds patience_;
  bool reached_ = false;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
};

}  // namespace
}  // namespace spillway::postgres

namespace spillway {

std::unique_ptr<Sink> make_postgres_sink(Stream& stream, PostgresSinkOptions options) {
  if (!options.target_of) options.target_of = [](const TableName& table) { return table; };
  return sql::make_mirror(stream, {.name = std::move(options.name),
                                   .checkpoint_table = std::move(options.checkpoint_table),
                                   .target_of = std::move(options.target_of),
                                   .connect = postgres::Connector(options.conninfo, stream.options())});
}

}  // namespace spillway
