#include "common/flags.hpp"

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include <spillway/error.hpp>

namespace cli {
namespace {

/// A flag whose text one of the library's parsers reads.
template <typename Target, typename Parser>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, Target& target, Parser parse, const std::string& help) {
  return app.add_option_function<std::string>(
      name,
      [&target, parse, name](const std::string& text) {
        try {
          target = parse(text);
        } catch (const spillway::Error& error) {
          throw CLI::ValidationError(name, error.message());
        }
      },
      help);
}

/// The first choice is the default.
template <typename Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const std::vector<std::pair<std::string, Target>>& choices, const std::string& help) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  const auto parse = [choices, words](const std::string& text) {
    for (const auto& [word, value] : choices) {
      if (word == CLI::detail::to_lower(CLI::detail::trim_copy(text))) return value;
    }
    throw spillway::Error(spillway::ErrorCode::invalid_option, '"' + text + "\" is not one of " + words);
  };
  return add_parsed(app, name, target, parse, help + " (default: " + choices.front().first + ")")->type_name(words);
}

/// Takes the words that PostgreSQL takes for a boolean.
void add_switch(CLI::App& app, const std::string& name, bool& target, const std::string& help) {
  add_choice(app, name, target,
             {{"on", true},
              {"off", false},
              {"true", true},
              {"false", false},
              {"yes", true},
              {"no", false},
              {"1", true},
              {"0", false}},
             help)
      ->type_name("on|off");
}

/// Says what is wrong with an argument without repeating a value, which may hold a password.
std::string describe_stray(const CLI::App& app, const std::string& argument) {
  if (!argument.starts_with('-')) {
    return "An argument belongs to no flag. A flag takes one value or none: repeat it for several, and put a value "
           "with spaces in quotes, as in --dsn 'host=db dbname=shop' or --max-spill-bytes '8 GB'";
  }
  const std::string flag = argument.substr(0, argument.starts_with("--") ? argument.find_first_of("= ") : 2);
  // The library's messages spell options as its members, such as `create_slot`.
  const std::string meant = CLI::detail::find_and_replace(CLI::detail::to_lower(flag), "_", "-");
  return "There is no flag " + flag + (app.get_option_no_throw(meant) != nullptr ? ". Write " + meant : "");
}

/// A stray argument comes first, since a misspelt flag is why a required one is missing.
std::string describe_mistake(const CLI::App* app, const CLI::Error& error) {
  const std::vector<std::string> strays = app->remaining();
  if (strays.empty()) return CLI::FailureMessage::simple(app, error);
  return CLI::FailureMessage::simple(app, CLI::ValidationError(describe_stray(*app, strays.front())));
}

}  // namespace

std::string path_from(const std::string& text) {
  if (text.empty()) throw CLI::ValidationError("the path is empty");
  if (text != "~" && !text.starts_with("~/")) return text;
  const char* const home = std::getenv("HOME");  // NOLINT(concurrency-mt-unsafe): we never change the environment
  if (home == nullptr || *home == '\0') throw CLI::ValidationError("~ stands for HOME, which is not set");
  return home + text.substr(1);
}

void add_stream_flags(CLI::App& app, spillway::Options& options) {
  using spillway::format_size;
  app.failure_message(describe_mistake);
  app.set_version_flag("-V,--version", app.get_name() + " " SPILLWAY_VERSION, "Print the version and exit");
  app.get_formatter()->column_width(34);
  app.add_option("-d,--dsn", options.conninfo, "libpq connection string or URI (default: the PG* variables)");
  app.add_option("-s,--slot", options.slot, "Replication slot")->required();
  app.add_option_function<std::string>(
         "-p,--publication", [&options](const std::string& name) { options.publications.push_back(name); },
         "Publication; repeat the flag for more")
      ->trigger_on_parse()
      ->required();
  app.add_flag("--create-slot", options.create_slot, "Create the slot if it is missing and there is no checkpoint");
  app.add_flag("--temporary-slot", options.temporary_slot, "Use a slot that ends with the connection");
  app.add_flag("--failover-slot", options.failover_slot, "Create the slot so that standbys can take it over");
  app.add_flag_callback(
      "--snapshot", [&options] { options.snapshot = spillway::SnapshotMode::initial; }, "Copy existing rows first");
  app.add_option("--snapshot-workers", options.snapshot_workers, "Connections that copy at once")
      ->capture_default_str();
  add_parsed(app, "--until", options.until, spillway::parse_until, "Exit once all up to here is delivered")
      ->type_name("LSN|now");
  add_parsed(app, "--max-inflight-lag", options.max_inflight_lag, spillway::parse_size,
             "Memory for changes in flight (default: " + format_size(options.max_inflight_lag) + ")")
      ->type_name("SIZE");
  add_parsed(app, "--max-spill-bytes", options.max_spill_bytes, spillway::parse_size,
             "Disk for spill files; 0 turns spill off (default: " + format_size(options.max_spill_bytes) + ")")
      ->type_name("SIZE");
  app.add_option("--spill-dir", options.spill_dir, "Where to spill (default: in the temporary directory)")
      ->transform(path_from)
      ->type_name("DIR");
  app.add_flag("--encrypt-spill", options.encrypt_spill, "Encrypt spill files under a key that stays in memory");
  add_switch(app, "--streaming", options.streaming, "Receive large transactions while they are open");
  add_switch(app, "--paced-reading", options.paced_reading, "Read in bursts while behind");
  add_parsed(app, "--max-bulk-bytes", options.max_bulk_bytes, spillway::parse_size,
             "Server's disk for catching up in bulk; 0 is off (default: " + format_size(options.max_bulk_bytes) + ")")
      ->type_name("SIZE");
  add_choice(app, "--origin", options.origin,
             {{"any", spillway::OriginFilter::any}, {"local", spillway::OriginFilter::local}},
             "Whose transactions to receive");
  app.add_flag("--messages", options.messages, "Deliver logical messages too");
}

void add_json_flags(CLI::App& app, spillway::JsonOptions& options) {
  add_choice(app, "--format", options.format,
             {{"spillway", spillway::JsonFormat::spillway}, {"debezium", spillway::JsonFormat::debezium}},
             "Shape of events");
  add_choice(app, "--values", options.values,
             {{"json", spillway::JsonValues::json}, {"text", spillway::JsonValues::text}},
             "As PostgreSQL's to_json, or as its text");
}

}  // namespace cli
