#pragma once

#include <map>
#include <string>
#include <string_view>

namespace spillway {

/// libpq's keywords and their values.
using ConnectionParameters = std::map<std::string, std::string>;

/// Reads what `psql -d` takes: keywords, a URI or a database's name. Throws `invalid_option`. Unlike libpq, it repeats
/// no part of the text that could be a password, and refuses a URI whose password would pass for a host or database.
[[nodiscard]] ConnectionParameters parse_conninfo(std::string_view conninfo);

}  // namespace spillway
