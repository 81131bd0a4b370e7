// spillway-tail: prints a slot's committed changes as JSON lines.

#include <poll.h>
#include <unistd.h>

#include "common/flags.hpp"
#include "common/run.hpp"
#include "tail/json_lines.hpp"

namespace {

/// As `Stream::run`, but `spillway-tail | head` ends with `head`, even while there is nothing to write.
void run_while_output_is_open(spillway::Stream& stream, spillway::Sink& sink) try {
  pollfd watched[] = {{stream.fd(), POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
  while (stream.poll(sink)) {
    if (::poll(watched, 2, -1) > 0 && watched[1].revents != 0) stream.stop();
  }
} catch (const OutputClosed&) {
  return;  // what was not written is not acknowledged
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Prints PostgreSQL's committed changes as JSON lines.", "spillway-tail");
  spillway::Options options;
  JsonLines::Options output;
  cli::add_stream_flags(app, options);
  cli::add_json_flags(app, output.json);
  app.add_flag("--schema-changes", output.schema_changes, "Print a line when a table's layout changes");
  app.add_option("--checkpoint-file", output.checkpoint_file, "Resume from this file, and refuse any gap")
      ->transform(cli::path_from)
      ->type_name("FILE");
  app.footer(R"(SIZE is like 4096, 64kB, 8MiB or 1GB.

Examples:
  Watch changes, and leave nothing behind on the server:
    spillway-tail --dsn dbname=shop --publication orders --slot peek --temporary-slot
  Keep a log of existing rows and all changes, across restarts:
    spillway-tail --dsn dbname=shop --publication orders --slot audit --create-slot \
      --snapshot --checkpoint-file audit.at >> audit.jsonl
  Take what is new since last time, and exit:
    spillway-tail --dsn dbname=shop --publication orders --slot audit --until now)");
  CLI11_PARSE(app, argc, argv);

  return cli::run("spillway-tail", options, [&](spillway::Stream& stream) {
    JsonLines sink(output);
    run_while_output_is_open(stream, sink);
  });
}
