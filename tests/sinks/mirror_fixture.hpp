#pragma once

#include <functional>
#include <memory>
#include <string>

#include <spillway/error.hpp>
#include <spillway/stream.hpp>

#include "support/database.hpp"
#include "support/temp_dir.hpp"

namespace spillway::test {

enum class Engine : std::uint8_t { postgres, sqlite };

/// Where a mirror writes, as its user sees it.
class Target {
 public:
  virtual ~Target() = default;

  [[nodiscard]] virtual std::unique_ptr<Sink> make_sink(Stream& stream) = 0;
  /// For `spillway-mirror --to`.
  [[nodiscard]] virtual std::string uri() const = 0;
  /// Runs any number of statements, and gives the last one's rows.
  virtual Rows run(const std::string& sql) = 0;
  /// The quoted name of a source table's copy.
  [[nodiscard]] virtual std::string copy_of(const std::string& schema, const std::string& table) const = 0;
};

/// A source database that publishes all its tables to the slot `s`, and a target. Each run is a new stream and sink.
struct Mirroring {
  /// `cluster` is for a PostgreSQL target.
  explicit Mirroring(Engine engine, Cluster& cluster = Cluster::shared());

  /// Runs `sql` on the source, and then makes the publication `p`, unless `sql` did, and the slot.
  void start(const std::string& sql);

  /// Mirrors all that is committed. Gives the stream's figures.
  Stats catch_up();
  /// The same, which must halt. Gives the error's `what()`, or "no error".
  [[nodiscard]] std::string halt();
  /// How the published tables and their copies differ; empty if they do not.
  [[nodiscard]] std::string difference();

  [[nodiscard]] Command mirror_command(const Command& flags) const;

  Database source;
  std::unique_ptr<Target> target;
  Options options;
  /// In place of `target->make_sink`.
  std::function<std::unique_ptr<Sink>(Stream&)> make_sink;
};

}  // namespace spillway::test
