#include "source/result.hpp"

#include <spillway/error.hpp>

namespace spillway::source {

std::string Result::Fields::text() {
  if (row_ >= PQntuples(result_) || column_ >= PQnfields(result_)) unexpected();
  return PQgetvalue(result_, row_, column_++);
}

Lsn Result::Fields::lsn() {
  const std::string field = text();
  return field.empty() ? Lsn() : Lsn::parse(field);
}

void Result::Fields::unexpected() {
  throw Error(ErrorCode::protocol_violation, "the server answered a query in a form that PostgreSQL does not use");
}

}  // namespace spillway::source
