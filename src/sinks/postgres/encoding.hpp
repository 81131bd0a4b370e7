#pragma once

#include <vector>

#include "sinks/postgres/batch.hpp"
#include "sinks/postgres/binary_value.hpp"
#include "sinks/postgres/table_facts.hpp"

namespace spillway::postgres {

/// How a column's values travel: in the binary form of the target's type if they can, which spares the target's one
/// busy process the parsing, and else as `text`.
struct Encoding {
  bool is_binary;
  TypeId type;
  BinaryEncoder encode;
};

/// One for each of a relation's columns.
class Encodings {
 public:
  /// `mapping` must outlive this object.
  Encodings(const sql::Mapping& mapping, const TableFacts& facts);

  [[nodiscard]] const Encoding& operator[](std::uint16_t column) const noexcept { return columns_[column]; }

  /// Appends a length and the value, or NULL for one that is not present.
  void append(std::string& out, const Batch& batch, Batch::RowId row, std::uint16_t column) const {
    const Value value(batch.cell(row, column), relation_, column);
    value.has_value() ? columns_[column].encode(out, value) : append_big_endian(out, null_length);
  }

 private:
  const Relation& relation_;
  std::vector<Encoding> columns_;
};

}  // namespace spillway::postgres
