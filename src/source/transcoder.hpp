#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace spillway::source {

/// Converts between a database's encoding and UTF-8. The server does that itself unless a character has no Unicode
/// equivalent, at which it would end the stream on every attempt. Here such a character becomes U+FFFD.
class Transcoder {
 public:
  /// Takes PostgreSQL's name for the encoding. Throws `unsupported_server`.
  explicit Transcoder(const std::string& encoding);

  [[nodiscard]] std::string to_utf8(std::string_view text);
  [[nodiscard]] std::string from_utf8(std::string_view text);

  /// A pgoutput message with its names and values in UTF-8. Give it every message of a connection, in order.
  [[nodiscard]] std::string message_to_utf8(std::string_view message);

 private:
  using Conversion = std::unique_ptr<std::remove_pointer_t<iconv_t>, decltype(&iconv_close)>;

  [[nodiscard]] std::string tuples_to_utf8(std::string_view tuples);

  int encoding_;
  Conversion decoding_;
  Conversion encoding_back_;
  bool in_stream_ = false;
};

}  // namespace spillway::source
