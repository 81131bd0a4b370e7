#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <spillway/json.hpp>
#include <spillway/options.hpp>

namespace cli {

/// The flags that say what to stream and within which limits.
void add_stream_flags(CLI::App& app, spillway::Options& options);

/// `--format` and `--values`.
void add_json_flags(CLI::App& app, spillway::JsonOptions& options);

}  // namespace cli
