#include "delivery/options.hpp"

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spillway/conninfo.hpp>
#include <spillway/error.hpp>

#include "model/clock.hpp"
#include "model/text.hpp"
#include "source/slots.hpp"

namespace spillway {

Until parse_until(std::string_view text) {
  const std::string word = model::to_lower(model::trim(text));
  if (word == "now") return Now{};
  if (const auto position = model::parse_lsn(word)) return *position;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("\"{}\" is not a WAL position such as 16/B374D848, nor the word now", text));
}

namespace delivery {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t smallest_window = 4 * KiB;
/// `temp_file_limit` goes little further.
constexpr std::uint64_t most_bulk_bytes = 1024 * GiB;
constexpr std::size_t most_snapshot_workers = 64;

void require(bool condition, std::string_view message) {
  if (!condition) throw Error(ErrorCode::invalid_option, message);
}

void check_duration(std::chrono::milliseconds& value, std::string_view name, std::chrono::milliseconds least) {
  require(value >= least, fmt::format("{} must be at least {} ms", name, least.count()));
  value = bounded(value);
}

}  // namespace

Options checked(Options options) {
  static_cast<void>(parse_conninfo(options.conninfo));
  options.slot = source::slot_name(options.slot);
  require(!options.publications.empty(), "publications must name at least one publication");
  for (const std::string& name : options.publications) require(!name.empty(), "a publication's name must not be empty");
  require(!(options.temporary_slot && options.failover_slot), "a slot cannot be both temporary_slot and failover_slot");
  require(options.max_inflight_lag >= smallest_window,
          fmt::format("max_inflight_lag is {} bytes, and must be at least {}", options.max_inflight_lag,
                      format_size(smallest_window)));
  require(options.snapshot_workers >= 1 && options.snapshot_workers <= most_snapshot_workers,
          fmt::format("snapshot_workers must be from 1 to {}", most_snapshot_workers));
  require(options.batch.transactions > 0 && options.batch.bytes > 0,
          "batch.transactions and batch.bytes must be above 0");
  check_duration(options.batch.time, "batch.time", 0ms);
  check_duration(options.snapshot_round, "snapshot_round", 1ms);
  check_duration(options.idle_flush_interval, "idle_flush_interval", 0ms);
  check_duration(options.connect_timeout, "connect_timeout", 1ms);
  check_duration(options.connect_patience, "connect_patience", 0ms);
  check_duration(options.max_backoff, "max_backoff", 1ms);
  check_duration(options.max_stall, "max_stall", 1ms);
  check_duration(options.stop_timeout, "stop_timeout", 0ms);

  options.create_slot |= options.temporary_slot;
  // Streaming and bulk fetches may call for a new connection, which a temporary slot would not survive.
  options.streaming &= !options.messages && !options.temporary_slot;
  options.max_bulk_bytes = options.temporary_slot ? 0 : std::min(options.max_bulk_bytes, most_bulk_bytes);
  options.logger = logger_of(options);
  return options;
}

std::shared_ptr<spdlog::logger> logger_of(const Options& options) {
  if (options.logger) return options.logger;
  auto logger = std::make_shared<spdlog::logger>("spillway", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_level(spdlog::level::warn);
  return logger;
}

}  // namespace delivery
}  // namespace spillway
