#include <spillway/change.hpp>

#include <fmt/format.h>
#include <spillway/error.hpp>

namespace spillway {

std::string_view to_string(Op op) noexcept {
  switch (op) {
    case Op::insert: return "insert";
    case Op::update: return "update";
    case Op::remove: return "delete";
    case Op::truncate: return "truncate";
    case Op::message: return "message";
    case Op::schema: return "schema";
    case Op::reset: return "reset";
    case Op::read: return "read";
  }
  return "unknown";
}

void Change::fail(std::string_view accessor) const {
  const bool old_row_omitted = op() == Op::update && accessor == "before";
  throw Error(ErrorCode::invalid_use,
              fmt::format("this {} has no {}(); {}", to_string(op()), accessor,
                          old_row_omitted ? "test has_before(), use key(), or set REPLICA IDENTITY FULL"
                                          : "look at op() first"));
}

}  // namespace spillway
