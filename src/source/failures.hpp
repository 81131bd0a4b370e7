#pragma once

// Turns libpq's failures into ours: a `Setback` if trying again may help, and an `Error` if not.

#include <string>
#include <string_view>

#include <libpq-fe.h>

#include "model/setback.hpp"

namespace spillway::source {

/// One `PG_DIAG_*` field of an error or notice; empty if it has none.
[[nodiscard]] std::string_view field(const PGresult* result, int code);

/// For a result that is an error, or null. Server messages that may quote data are reduced to code and names.
[[noreturn]] void throw_failure(const PGconn* connection, const PGresult* result);

[[noreturn]] void throw_link_lost(std::string_view cause);

/// For a connection that has just been started. Throws `invalid_option` if libpq has rejected a value.
void check_parameters(const PGconn* connection);

/// For a connection that could not be made, with libpq's verbose messages on.
[[nodiscard]] Setback connect_failure(const PGconn* connection);

}  // namespace spillway::source
