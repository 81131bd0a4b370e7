#pragma once

#include <string>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <spillway/json.hpp>
#include <spillway/options.hpp>

namespace cli {

/// For a flag's `transform`. Expands `~`, which a shell leaves alone in `--flag=~/x`, and refuses the empty path that
/// an unset variable gives.
[[nodiscard]] std::string path_from(const std::string& text);

/// The flags that say what to stream and within which limits.
void add_stream_flags(CLI::App& app, spillway::Options& options);

/// `--format` and `--values`.
void add_json_flags(CLI::App& app, spillway::JsonOptions& options);

}  // namespace cli
