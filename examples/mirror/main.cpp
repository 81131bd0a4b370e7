// spillway-mirror: keeps a copy of published tables in PostgreSQL, SQLite or Kafka.

#include <algorithm>
#include <fstream>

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

/// `schema.table`, or a table in `public`.
spillway::TableName parse_table(const std::string& text) {
  const std::size_t dot = text.find('.');
  if (dot == std::string::npos) return {.name = text};
  return {text.substr(0, dot), text.substr(dot + 1)};
}

void add_property(spillway::KafkaSinkOptions& options, const std::string& line) {
  const std::size_t equals = line.find('=');
  if (equals == std::string::npos) throw CLI::ValidationError("a librdkafka property is written NAME=VALUE");
  options.properties[CLI::detail::trim_copy(line.substr(0, equals))] = CLI::detail::trim_copy(line.substr(equals + 1));
}

void add_property_file(spillway::KafkaSinkOptions& options, const std::string& path) {
  std::ifstream file(path);
  if (!file) throw CLI::FileError::Missing(path);
  for (std::string line; std::getline(file, line);) {
    if (!CLI::detail::trim(line).empty() && !line.starts_with('#')) add_property(options, line);
  }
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
  kafka->add_flag("!--no-tombstones", to.kafka.tombstones, "Send no empty record after a delete");
  kafka->add_option("--checkpoint-file", to.kafka.checkpoint_file, "Keep the checkpoint here, not in a topic")
      ->type_name("FILE");
  const auto add_repeatable = [&](const char* flag, auto add, const char* type, const char* help) {
    kafka
        ->add_option_function<std::string>(
            flag, [&to, add](const std::string& text) { add(to.kafka, text); }, help)
        ->type_name(type)
        ->trigger_on_parse();
  };
  add_repeatable("-X,--property", add_property, "NAME=VALUE", "A librdkafka property; repeat the flag for more");
  add_repeatable("--property-file", add_property_file, "FILE", "Such properties, one on each line");
  to.kafka_flags = kafka;
}

void refuse_flags(const CLI::App& group) {
  if (group.count_all() == 0) return;
  throw Error(ErrorCode::invalid_option, "a flag for " + group.get_group() + " was given, but --to is something else");
}

std::unique_ptr<spillway::Sink> make_sink(spillway::Stream& stream, Destination to) {
  const std::string uri = CLI::detail::trim_copy(to.uri);
  const std::size_t colon = std::min(uri.find(':'), uri.size());
  const std::string scheme = CLI::detail::to_lower(uri.substr(0, colon));
  std::string rest = uri.substr(std::min(colon + 1, uri.size()));
  if (rest.starts_with("//")) rest.erase(0, 2);

  refuse_flags(scheme == "kafka" ? *to.sql_flags : *to.kafka_flags);
  if (scheme == "kafka") {
    to.kafka.brokers = rest.substr(0, rest.find('/'));
    to.kafka.name = to.name;
    return spillway::make_kafka_sink(stream, std::move(to.kafka));
  }
  if (scheme == "sqlite") {
    return spillway::make_sqlite_sink(stream, {.file = rest, .name = to.name, .checkpoint_table = to.checkpoint_table});
  }
  const bool is_postgres_uri = scheme == "postgresql" || scheme == "postgres";
  if (!is_postgres_uri && scheme.find('=') == std::string::npos) {
    throw Error(ErrorCode::invalid_option, "--to must be postgresql://..., sqlite:FILE or kafka://HOST:PORT");
  }
  return spillway::make_postgres_sink(stream, {.conninfo = is_postgres_uri ? "postgresql://" + rest : uri,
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
    for (const std::string& table : recopy) stream.request_snapshot({parse_table(table)});
    stream.run(*sink);
  });
}
