#pragma once

#include <cstdint>

#include <spillway/error.hpp>

namespace spillway {

/// Whether trying again can help. A plain `Error` means that it cannot.
enum class Outlook : std::uint8_t {
  passing,      ///< It will, sooner or later.
  doubtful,     ///< It may: worth some patience.
  unreachable,  ///< Passing for a server that we have reached before; otherwise doubtful, as the address may be wrong.
  refused,      ///< Doubtful for a server that has let us in before; otherwise no.
};

/// A failure that ends a connection, but perhaps not the run.
class Setback : public Error {
 public:
  Setback(Outlook outlook, ErrorCode code, std::string_view message, std::string_view sqlstate = {})
      : Error(code, message, sqlstate), outlook_(outlook) {}

  [[nodiscard]] Outlook outlook() const noexcept { return outlook_; }

 private:
  Outlook outlook_;
};

}  // namespace spillway
