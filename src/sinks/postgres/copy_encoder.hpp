#pragma once

#include <span>
#include <string>

#include "sinks/postgres/encoding.hpp"

namespace spillway::postgres {

/// Writes one table's new rows for COPY: in binary if every column allows, and else as text.
class CopyEncoder {
 public:
  /// Both must outlive this object.
  CopyEncoder(const sql::Mapping& mapping, const Encodings& encodings);

  [[nodiscard]] const CopyCommand& command() const noexcept { return command_; }
  [[nodiscard]] std::string encode(const Batch& batch, std::span<const Batch::Entry> entries) const;

 private:
  void append_binary(std::string& out, const Batch& batch, Batch::RowId row) const;
  void append_text(std::string& out, const Batch& batch, Batch::RowId row) const;

  const sql::Mapping& mapping_;
  const Encodings& encodings_;
  bool binary_;
  CopyCommand command_;
};

}  // namespace spillway::postgres
