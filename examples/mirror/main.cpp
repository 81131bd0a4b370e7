// spillway-mirror: keeps a copy of published tables in PostgreSQL, SQLite or Kafka.

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <spillway/catalog.hpp>
#include <spillway/error.hpp>
#include <spillway/sinks/kafka.hpp>
#include <spillway/sinks/postgres.hpp>
#include <spillway/sinks/sqlite.hpp>

#include "common/flags.hpp"
#include "common/run.hpp"

namespace {

using spillway::Error;
using spillway::ErrorCode;

struct Destination {
  std::string uri;
  std::string name;
  std::string checkpoint_table = spillway::SqliteSinkOptions().checkpoint_table;
  spillway::KafkaSinkOptions kafka;
  const CLI::App* sql_flags = nullptr;
  const CLI::App* kafka_flags = nullptr;
};

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorCode::invalid_option, message); }

/// `schema.table`, or a table in `public`. Either part may be in double quotes, and is taken as written if it is not.
spillway::TableName parse_table(const std::string& text) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  char previous = 0;
  for (const char c : CLI::detail::trim_copy(text)) {
    if (c == '"') quoted = !quoted;
    if (c == '.' && !quoted) {
      parts.emplace_back();
    } else if (c != '"' || (quoted && previous == '"')) {
      parts.back() += c;
    }
    previous = c;
  }
  if (quoted || parts.size() > 2 || parts.front().empty() || parts.back().empty()) {
    refuse('\'' + text + "' is not TABLE or SCHEMA.TABLE. Put a name that has a dot in double quotes");
  }
  return parts.size() == 1 ? spillway::TableName{.name = parts[0]} : spillway::TableName{parts[0], parts[1]};
}

/// As written or, failing that, in lower case, like a publication's name.
spillway::TableName find_published(const spillway::Stream& stream, const std::string& text) {
  spillway::Catalog source(stream.options());
  for (const std::string& spelling : {text, CLI::detail::to_lower(text)}) {
    if (spillway::TableName table = parse_table(spelling); source.publishes(table)) return table;
  }
  refuse("--recopy: the publications have no table " + text + ". pg_publication_tables lists them");
}

/// `place` is for the message, since the line may hold a password.
void add_property(spillway::KafkaSinkOptions& options, const std::string& line, const std::string& place) {
  const std::size_t equals = line.find('=');
  if (equals == std::string::npos) throw CLI::ValidationError(place, "a librdkafka property is written NAME=VALUE");
  options.properties[CLI::detail::trim_copy(line.substr(0, equals))] = CLI::detail::trim_copy(line.substr(equals + 1));
}

void add_property_file(spillway::KafkaSinkOptions& options, const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file(path);
  int number = 1;
  for (std::string text; std::getline(file, text); ++number) {
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    // A bare CR ends a line too, or a comment would swallow the properties after it.
    for (std::string& line : CLI::detail::split(text, '\r')) {
      if (CLI::detail::trim(line).empty() || line.starts_with('#') || line.starts_with('!')) continue;
      add_property(options, line, path + ", line " + std::to_string(number));
    }
  }
  if (!file.eof()) throw CLI::FileError("cannot read " + path + ": " + std::generic_category().message(errno));
}

void add_destination_flags(CLI::App& app, Destination& to) {
  app.add_option("--to", to.uri, "postgresql://..., sqlite:FILE or kafka://HOST:PORT")->type_name("URI")->required();
  app.add_option("--name", to.name, "Names the checkpoint in the target (default: the slot's name)");

  CLI::App* sql = app.add_option_group("PostgreSQL and SQLite");
  sql->add_option("--checkpoint-table", to.checkpoint_table, "Where the checkpoint is kept")->capture_default_str();
  to.sql_flags = sql;

  CLI::App* kafka = app.add_option_group("Kafka");
  cli::add_json_flags(*kafka, to.kafka.json);
  kafka->add_option("--topic-prefix", to.kafka.topic_prefix, "Goes before each topic's name, as in shop.");
  kafka->add_flag_callback(
      "--no-tombstones", [&to] { to.kafka.tombstones = false; }, "Send no empty record after a delete");
  kafka->add_option("--checkpoint-file", to.kafka.checkpoint_file, "Keep the checkpoint here, not in a topic")
      ->transform(cli::path_from)
      ->type_name("FILE");
  kafka
      ->add_option_function<std::string>(
          "-X,--property", [&to](const std::string& text) { add_property(to.kafka, text, "--property"); },
          "A librdkafka property; repeat the flag for more")
      ->trigger_on_parse()
      ->type_name("NAME=VALUE");
  kafka
      ->add_option_function<std::string>(
          "--property-file", [&to](const std::string& path) { add_property_file(to.kafka, path); },
          "Such properties, one on each line")
      ->transform(cli::path_from)
      ->trigger_on_parse()
      ->type_name("FILE");
  to.kafka_flags = kafka;
}

void refuse_flags(const CLI::App& group) {
  for (const CLI::Option* flag : group.get_options()) {
    if (flag->count() > 0)
      refuse(flag->get_name() + " is only for " + group.get_group() + ", and --to names something else");
  }
}

/// What follows `kafka://`. A URI could hold more than brokers, and a password must not reach a log.
std::string brokers_from(std::string address) {
  if (address.ends_with('/')) address.pop_back();
  if (address.find_first_of("@/?") == std::string::npos) return address;
  refuse(
      "--to takes only brokers, as in kafka://one:9092,two:9092. Credentials go in --property-file, and "
      "--topic-prefix names the topics");
}

/// What follows `sqlite:`. Other tools give these spellings a meaning, and here they would name a file.
std::string file_from(const std::string& address) {
  if (!address.empty() && address != ":memory:" && address.find('?') == std::string::npos)
    return cli::path_from(address);
  refuse("--to takes only a file, as in sqlite:shop.db, and neither parameters nor :memory:");
}

std::unique_ptr<spillway::Sink> make_sink(spillway::Stream& stream, Destination to) {
  const std::string uri = CLI::detail::trim_copy(to.uri);
  const std::size_t colon = std::min(uri.find(':'), uri.size());
  const std::string scheme = CLI::detail::to_lower(uri.substr(0, colon));
  std::string address = uri.substr(std::min(colon + 1, uri.size()));
  if (address.starts_with("//")) address.erase(0, 2);

  refuse_flags(scheme == "kafka" ? *to.sql_flags : *to.kafka_flags);
  if (scheme == "kafka") {
    to.kafka.brokers = brokers_from(address);
    to.kafka.name = to.name;
    return spillway::make_kafka_sink(stream, std::move(to.kafka));
  }
  if (to.checkpoint_table.empty()) refuse("--checkpoint-table is empty");
  if (scheme == "sqlite" || scheme == "sqlite3") {
    return spillway::make_sqlite_sink(
        stream, {.file = file_from(address), .name = to.name, .checkpoint_table = to.checkpoint_table});
  }
  const bool is_postgres_uri = scheme == "postgresql" || scheme == "postgres";
  if (!is_postgres_uri && scheme.find('=') == std::string::npos) {
    refuse("--to must be postgresql://..., sqlite:FILE or kafka://HOST:PORT");
  }
  return spillway::make_postgres_sink(stream, {.conninfo = is_postgres_uri ? "postgresql://" + address : uri,
                                               .name = to.name,
                                               .checkpoint_table = parse_table(to.checkpoint_table)});
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Keeps a copy of published PostgreSQL tables in PostgreSQL, SQLite or Kafka.", "spillway-mirror");
  spillway::Options options;
  Destination destination;
  std::vector<std::string> recopy;
  cli::add_stream_flags(app, options);
  app.add_option("--recopy", recopy, "Copy these tables again")->type_name("[SCHEMA.]TABLE");
  add_destination_flags(app, destination);
  app.footer(R"(SIZE is like 4096, 64kB, 8MiB or 1GB.

Examples:
  Copy the tables to another database, and keep them fresh:
    spillway-mirror --dsn dbname=shop --publication orders --slot copy --create-slot --snapshot \
      --to postgresql://reports.example.com/shop
  Bring a SQLite file up to date, and exit:
    spillway-mirror --dsn dbname=shop --publication orders --slot file --create-slot --snapshot \
      --to sqlite:shop.db --until now
  Publish changes to Kafka:
    spillway-mirror --dsn dbname=shop --publication orders --slot events --create-slot \
      --to kafka://localhost:9092 --topic-prefix shop. -X compression.type=lz4)");
  CLI11_PARSE(app, argc, argv);

  return cli::run("spillway-mirror", options, [&](spillway::Stream& stream) {
    const std::unique_ptr<spillway::Sink> sink = make_sink(stream, destination);
    for (const std::string& table : recopy) stream.request_snapshot({find_published(stream, table)});
    stream.run(*sink);
  });
}
