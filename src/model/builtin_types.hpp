#pragma once

#include <memory>
#include <string_view>

#include <spillway/type.hpp>

namespace spillway::model {

/// One of the common built-in types, or an array of one: those described without asking a server. Null for any other.
[[nodiscard]] std::shared_ptr<const Type> builtin_type(TypeId id);

/// The same by catalog name, such as `int4` or `_int4`.
[[nodiscard]] std::shared_ptr<const Type> builtin_type(std::string_view name);

}  // namespace spillway::model
