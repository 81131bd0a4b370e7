#pragma once

// The decoder's inverse, for those who stand in for a server or rewrite its messages.

#include <span>
#include <string>

#include "pgoutput/messages.hpp"

namespace spillway::pgoutput {

/// A message that has an xid "in a stream" is framed as streamed unless that xid is none.
[[nodiscard]] std::string encode(const AnyMessage& message);

enum class TupleKind : char { after = 'N', old_key = 'K', old_row = 'O' };

/// `RowMessage::tuples` is an old tuple, an `after` tuple, or the one followed by the other.
[[nodiscard]] std::string encode_tuple(TupleKind kind, std::span<const Cell> cells);

}  // namespace spillway::pgoutput
