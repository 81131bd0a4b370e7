// The public calls that create, inspect and drop a slot.

#include <spillway/slot.hpp>

#include <spdlog/logger.h>
#include <spillway/error.hpp>

#include "delivery/options.hpp"
#include "source/server.hpp"
#include "source/slots.hpp"

namespace spillway {
namespace {

struct SlotAccess {
  explicit SlotAccess(const Options& options) : name(source::slot_name(options.slot)), connector(options, waiter) {}

  std::string name;
  source::Waiter waiter;
  source::Connector connector;
  source::SideConnection side{connector};
};

}  // namespace

Lsn create_slot(const Options& options) {
  if (options.temporary_slot) {
    throw Error(ErrorCode::invalid_option,
                "a temporary slot would end with this call; leave it to the Stream to create");
  }
  SlotAccess access(options);
  source::check_settings(access.side, options);
  static_cast<void>(source::find_publications(access.side, options.publications));
  source::Connection replication = access.connector.connect(source::Role::replication);
  return source::make_slot(replication, access.side, access.name, source::slot_kind(options),
                           *delivery::logger_of(options))
      .consistent_point;
}

std::optional<SlotInfo> inspect_slot(const Options& options) {
  SlotAccess access(options);
  return source::find_slot(access.side, access.name);
}

bool drop_slot(const Options& options) {
  SlotAccess access(options);
  const std::string sql = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ";
  return !access.side.query(sql + source::literal(access.name)).empty();
}

}  // namespace spillway
