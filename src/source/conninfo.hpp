#pragma once

#include <map>
#include <string>
#include <string_view>

#include <libpq-fe.h>

namespace spillway::source {

/// libpq's keywords and their values.
using Parameters = std::map<std::string, std::string>;

/// Takes what `psql -d` takes: keywords, a URI or a database's name. Throws `invalid_option`, without repeating any
/// part of the text that could be a password.
[[nodiscard]] Parameters parse_conninfo(std::string_view conninfo);

/// Those in effect, with what came from the environment and from service files.
[[nodiscard]] Parameters parameters_of(PGconn* connection);

}  // namespace spillway::source
