#pragma once

#include <libpq-fe.h>
#include <spillway/conninfo.hpp>

namespace spillway::source {

using Parameters = ConnectionParameters;

/// Those in effect, with what came from the environment and from service files.
[[nodiscard]] Parameters parameters_of(PGconn* connection);

}  // namespace spillway::source
