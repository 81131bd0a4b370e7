#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <spillway/options.hpp>
#include <spillway/stats.hpp>
#include <spillway/table_name.hpp>

#include "assembly/assembler.hpp"
#include "source/side_connection.hpp"

namespace spillway::snapshot {

/// What a snapshot needs of the stream that it is lined up with.
class Host {
 public:
  enum class Stop : std::uint8_t {
    barrier,
    deadline,
    review,  ///< A table was announced since `Treatments::reviewed`, or a snapshot was requested.
  };

  /// Streams all that commits before the barrier, if there is one, unless something else comes first.
  [[nodiscard]] virtual Stop stream_to(std::optional<Lsn> barrier, Instant deadline) = 0;

  /// Calls `attempt` again whenever the sink has made room, until it gives another answer.
  virtual void admit(const std::function<assembly::Admission()>& attempt) = 0;

  /// Sends the sink what is in the outbox.
  virtual void hand_over() = 0;

  /// Does so too, and waits until the sink has flushed it all.
  virtual void settle() = 0;

  /// The tables that the application has asked for, oldest first.
  [[nodiscard]] virtual std::vector<TableName> requests() = 0;
  virtual void drop_requests(std::size_t count) = 0;

  virtual void report(const SnapshotStats& stats) = 0;

  [[nodiscard]] virtual assembly::Window& window() noexcept = 0;
  [[nodiscard]] virtual assembly::Assembler& assembler() noexcept = 0;
  [[nodiscard]] virtual assembly::Catalog& catalog() noexcept = 0;

 protected:
  ~Host() = default;
};

/// The parts of one session that a snapshot works with.
struct Context {
  const Options& options;
  std::vector<std::string> publications;
  bool transcoding;
  Host& host;
  source::Connector& connector;
  source::SideConnection& side;
  assembly::Window& window = host.window();
  assembly::Assembler& assembler = host.assembler();
  assembly::Catalog& catalog = host.catalog();
};

}  // namespace spillway::snapshot
