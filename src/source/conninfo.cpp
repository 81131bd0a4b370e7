#include "source/conninfo.hpp"

#include <memory>

#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway {
namespace {

constexpr auto npos = std::string_view::npos;

[[noreturn]] void invalid(std::string_view cause) {
  throw Error(ErrorCode::invalid_option, "conninfo is not a libpq connection string: " + std::string(cause));
}

ConnectionParameters take(PQconninfoOption* options) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> owner(options, PQconninfoFree);
  ConnectionParameters parameters;
  for (; options != nullptr && options->keyword != nullptr; ++options) {
    if (options->val != nullptr && *options->val != '\0') parameters[options->keyword] = options->val;
  }
  return parameters;
}

/// A password with a bare `@` or `/` spills into the host, port or database, which messages repeat.
void check_credentials_are_encoded(std::string_view uri) {
  const std::string_view rest = uri.substr(uri.find("://") + 3);
  const std::size_t at = rest.substr(0, rest.find('=', rest.find('?'))).rfind('@');  // a parameter's value may have one
  if (at != npos && rest.find(':') < at && rest.find_first_of("@/") < at) {
    invalid("in a URI, write @ as %40 and / as %2F inside a user, password or database name");
  }
}

}  // namespace

ConnectionParameters parse_conninfo(std::string_view conninfo) {
  const std::string text(model::trim(conninfo));
  const bool is_uri = text.starts_with("postgresql://") || text.starts_with("postgres://");
  if (text.find('\0') != npos) invalid("it holds a NUL character");
  if (is_uri) {
    check_credentials_are_encoded(text);
  } else if (text.find("://") < text.find('=') || text.find('@') < text.find('=')) {
    invalid("a URI must begin with postgresql:// or postgres://");
  } else if (!text.empty() && text.find('=') == npos) {
    return {{"dbname", text}};
  }

  char* problem = nullptr;
  PQconninfoOption* const options = PQconninfoParse(text.c_str(), &problem);
  if (options != nullptr) return take(options);
  const std::unique_ptr<char, decltype(&PQfreemem)> owner(problem, PQfreemem);
  const std::string_view cause = model::trim(problem == nullptr ? "out of memory" : problem);
  if (text.find('@') == npos && model::to_lower(text).find("pass") == npos) invalid(cause);
  invalid(std::string(cause.substr(0, cause.find('"'))) +
          "[left out, as it may be a password]. Write keyword=value pairs, with quotes around a value that has spaces, "
          "or a "
          "percent-encoded URI");
}

ConnectionParameters source::parameters_of(PGconn* connection) { return take(PQconninfo(connection)); }

}  // namespace spillway
