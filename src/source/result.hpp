#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <libpq-fe.h>
#include <spillway/lsn.hpp>

#include "model/text.hpp"

namespace spillway::source {

/// The rows of a query.
class Result {
 public:
  /// Gives one row's fields from left to right. A field of the wrong form throws `protocol_violation`.
  class Fields {
   public:
    Fields(const PGresult* result, int row) noexcept : result_(result), row_(row) {}

    /// Empty for NULL.
    std::string text();
    bool flag() { return text() == "t"; }
    /// Zero for NULL, as is `number`.
    Lsn lsn();

    template <typename Integer>
    Integer number() {
      const std::string field = text();
      const auto value = field.empty() ? Integer{} : model::parse_integer<Integer>(field);
      if (!value) unexpected();
      return *value;
    }

    template <typename Id>
    Id id() {
      return Id{number<std::underlying_type_t<Id>>()};
    }

    // As its own iterator.
    Fields operator*() const noexcept { return *this; }
    void operator++() noexcept { ++row_; }
    bool operator==(const Fields& other) const noexcept { return row_ == other.row_; }

   private:
    [[noreturn]] static void unexpected();

    const PGresult* result_;
    int row_;
    int column_ = 0;
  };

  explicit Result(PGresult* result = nullptr) noexcept : result_(result, PQclear) {}

  [[nodiscard]] const PGresult* get() const noexcept { return result_.get(); }
  [[nodiscard]] ExecStatusType status() const noexcept { return PQresultStatus(get()); }
  [[nodiscard]] bool empty() const noexcept { return PQntuples(get()) == 0; }
  [[nodiscard]] Fields begin() const noexcept { return {get(), 0}; }
  [[nodiscard]] Fields end() const noexcept { return {get(), PQntuples(get())}; }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

}  // namespace spillway::source
