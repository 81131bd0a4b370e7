#include <spillway/value.hpp>

#include <fmt/format.h>
#include <spillway/error.hpp>

#include "model/text.hpp"

namespace spillway {

void Value::fail(std::string_view reason) const {
  const Type& declared = *column_->type;
  const std::string type = declared.name.empty() ? fmt::format("OID {}", model::raw(declared.id)) : declared.name;
  throw Error(ErrorCode::conversion_failed, fmt::format("column \"{}\" of {} (type {}): {}", column_->name,
                                                        relation_->qualified_name(), type, reason));
}

void Value::fail_for_state() const {
  if (is_null()) fail("it is NULL; test is_null(), or convert to a std::optional");
  if (state() == ValueState::unchanged) {
    fail(
        "the update left this TOASTed value unchanged and the server did not send it; keep the one you have, or set "
        "REPLICA IDENTITY FULL");
  }
  fail("the server sends only the replica identity of an old row; set REPLICA IDENTITY FULL to get all of it");
}

}  // namespace spillway
