#include "common/flags.hpp"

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
void add_choice(CLI::App& app, const std::string& name, Target& target,
                const std::vector<std::pair<std::string, Target>>& choices, const std::string& help) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  const auto parse = [choices, words](const std::string& text) {
    for (const auto& [word, value] : choices) {
      if (word == CLI::detail::to_lower(CLI::detail::trim_copy(text))) return value;
    }
    throw spillway::Error(spillway::ErrorCode::invalid_option, '"' + text + "\" is not one of " + words);
  };
  add_parsed(app, name, target, parse, help + " (default: " + choices.front().first + ")")->type_name(words);
}

/// CLI11 would repeat all the arguments that it does not expect, and one of them may hold a password.
std::string describe_mistake(const CLI::App* app, const CLI::Error& error) {
  if (dynamic_cast<const CLI::ExtrasError*>(&error) == nullptr) return CLI::FailureMessage::simple(app, error);
  const std::string first = app->remaining().front();
  const std::string flag = first.substr(0, first.starts_with("--") ? first.find_first_of("= ") : 2);
  const CLI::ExtrasError reduced(flag.starts_with('-')
                                     ? "There is no flag " + flag
                                     : "An argument has no flag. A connection string goes after --dsn, in quotes",
                                 CLI::ExitCodes::ExtrasError);
  return CLI::FailureMessage::simple(app, reduced);
}

}  // namespace

void add_stream_flags(CLI::App& app, spillway::Options& options) {
  using spillway::format_size;
  app.failure_message(describe_mistake);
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
      ->type_name("DIR");
  app.add_flag("--encrypt-spill", options.encrypt_spill, "Encrypt spill files under a key that stays in memory");
  add_choice(app, "--streaming", options.streaming, {{"on", true}, {"off", false}},
             "Receive large transactions while they are open");
  add_choice(app, "--paced-reading", options.paced_reading, {{"on", true}, {"off", false}},
             "Read in bursts while behind");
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
