#pragma once

#include <span>
#include <string>
#include <vector>

#include "sinks/postgres/batch.hpp"
#include "sinks/postgres/statements.hpp"

namespace spillway::postgres {

/// The parameters of `statement` for these entries of `batch`, in binary form.
[[nodiscard]] std::vector<std::string> encode_parameters(const Statement& statement, const Encodings& encodings,
                                                         const Batch& batch, std::span<const Batch::Entry> entries);

}  // namespace spillway::postgres
