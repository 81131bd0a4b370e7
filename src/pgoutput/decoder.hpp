#pragma once

// Malformed input throws `protocol_violation`, with none of its bytes in the message.

#include <span>
#include <string_view>

#include "pgoutput/messages.hpp"

namespace spillway::pgoutput {

[[nodiscard]] AnyMessage decode(std::string_view bytes, Framing framing);

struct Tuples {
  const Cell* before = nullptr;
  const Cell* after = nullptr;
};

/// Decodes `RowMessage::tuples` into `cells`, which has two for each of the relation's columns. The padding of a
/// key-only old row becomes `not_sent`, and an unchanged value is filled in where the old row has it.
[[nodiscard]] Tuples decode_tuples(Op op, std::string_view tuples, const Relation& relation, std::span<Cell> cells);

}  // namespace spillway::pgoutput
