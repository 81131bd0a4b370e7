#pragma once

#include <span>
#include <string>
#include <vector>

#include "sinks/postgres/batch.hpp"
#include "sinks/postgres/binary_value.hpp"
#include "sinks/postgres/table_facts.hpp"

namespace spillway::postgres {

/// Writes one table's new rows for COPY: in binary if every column allows, which spares the target's one busy process
/// the parsing, and else as text.
class CopyEncoder {
 public:
  /// `mapping` must outlive this object.
  CopyEncoder(const sql::Mapping& mapping, const TableFacts& facts);

  [[nodiscard]] const CopyCommand& command() const noexcept { return command_; }
  [[nodiscard]] std::string encode(const Batch& batch, std::span<const Batch::Entry> entries) const;

 private:
  void append_binary(std::string& out, const Batch& batch, Batch::RowId row) const;
  void append_text(std::string& out, const Batch& batch, Batch::RowId row) const;

  const sql::Mapping& mapping_;
  std::vector<BinaryEncoder> encoders_;  ///< For each written column.
  bool binary_;
  CopyCommand command_;
};

}  // namespace spillway::postgres
