#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <spillway/lsn.hpp>

namespace spillway {

namespace model {
class TableBook;
}

/// Which WAL a position belongs to.
struct SourceIdentity {
  std::uint64_t system_id = 0;
  std::uint32_t timeline = 0;
  std::string database{};
  std::string slot{};

  friend bool operator==(const SourceIdentity&, const SourceIdentity&) = default;
};

/// All that a stream needs to carry on where it left off. Store `to_string()` and give back `parse()` of it: every
/// later release reads it. It holds names of tables and columns, and no row values.
class Checkpoint {
 public:
  Checkpoint(SourceIdentity source, Lsn position, Lsn data_position,
             std::shared_ptr<const model::TableBook> tables = nullptr);

  /// Ignores white space around the text. Throws `checkpoint_damaged`.
  [[nodiscard]] static Checkpoint parse(std::string_view text);

  /// One line of printable ASCII: `head() + body()`.
  [[nodiscard]] std::string to_string() const { return head() + body(); }

  /// The two halves of `to_string()`. The head is short and differs at every flush. The body grows with the number of
  /// tables and changes only with a schema or a snapshot, so a store may skip writing one that it already has.
  [[nodiscard]] std::string head() const;
  [[nodiscard]] const std::string& body() const;

  [[nodiscard]] const SourceIdentity& source() const noexcept { return source_; }
  /// Everything that committed before this position is in the sink.
  [[nodiscard]] Lsn position() const noexcept { return position_; }
  /// The end of the last transaction that gave the sink anything. `position()` also moves while nothing is published.
  [[nodiscard]] Lsn data_position() const noexcept { return data_position_; }
  /// Table layouts and snapshot progress; opaque outside the library.
  [[nodiscard]] const std::shared_ptr<const model::TableBook>& tables() const noexcept { return tables_; }

  friend bool operator==(const Checkpoint& a, const Checkpoint& b) { return a.head() == b.head(); }

 private:
  SourceIdentity source_;
  Lsn position_;
  Lsn data_position_;
  std::shared_ptr<const model::TableBook> tables_;
};

}  // namespace spillway
