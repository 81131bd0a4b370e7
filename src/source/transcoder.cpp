#include "source/transcoder.hpp"

#include <algorithm>
#include <cerrno>
#include <forward_list>

#include <libpq-fe.h>
#include <spillway/error.hpp>

#include "pgoutput/decoder.hpp"
#include "pgoutput/encoder.hpp"
#include "pgoutput/wire.hpp"

namespace spillway::source {
namespace {

std::string iconv_name(std::string name) {
  if (name == "EUC_JP") return "EUC-JP-MS";
  if (name == "EUC_JIS_2004") return "EUC-JISX0213";
  if (name.starts_with("WIN")) return "CP" + name.substr(3);
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

iconv_t open_conversion(const std::string& to, const std::string& from) {
  iconv_t conversion = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(conversion) == -1) {
    throw Error(ErrorCode::unsupported_server, "this system cannot convert " + from + " to " + to);
  }
  return conversion;
}

/// `encoding` is that of `text`, to step over a character that cannot be converted.
std::string convert(iconv_t conversion, std::string_view text, int encoding, std::string_view replacement) {
  std::string converted;
  char* in = const_cast<char*>(text.data());  // iconv only reads it
  std::size_t in_left = text.size();
  while (in_left > 0) {
    char buffer[1024];
    char* out = buffer;
    std::size_t out_left = sizeof buffer / 2;
    const bool stuck =
        iconv(conversion, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) && errno != E2BIG;
    out_left += sizeof buffer / 2;
    iconv(conversion, nullptr, nullptr, &out, &out_left);  // some encodings hold a character back
    converted.append(buffer, out);
    if (stuck) {
      const std::size_t skipped = std::min(static_cast<std::size_t>(PQmblen(in, encoding)), in_left);
      in += skipped;
      in_left -= skipped;
      converted += replacement;
    }
  }
  return converted;
}

}  // namespace

Transcoder::Transcoder(const std::string& encoding)
    : encoding_(pg_char_to_encoding(encoding.c_str())),
      decoding_(open_conversion("UTF-8", iconv_name(encoding)), iconv_close),
      encoding_back_(open_conversion(iconv_name(encoding), "UTF-8"), iconv_close) {}

std::string Transcoder::to_utf8(std::string_view text) { return convert(decoding_.get(), text, encoding_, "\uFFFD"); }

std::string Transcoder::from_utf8(std::string_view text) {
  return convert(encoding_back_.get(), text, pg_char_to_encoding("UTF8"), "?");
}

std::string Transcoder::tuples_to_utf8(std::string_view tuples) {
  pgoutput::WireReader in(tuples);
  pgoutput::WireWriter out;
  while (!in.at_end()) {
    out.byte(in.byte());
    std::uint16_t columns = in.int16();
    for (out.int16(columns); columns > 0; --columns) {
      const char kind = in.byte();
      out.byte(kind);
      if (kind != 't') continue;
      const std::string text = to_utf8(in.bytes(in.int32()));
      out.int32(text.size()).bytes(text);
    }
  }
  return out.take();
}

std::string Transcoder::message_to_utf8(std::string_view message) {
  using namespace pgoutput;
  AnyMessage decoded = decode(message, in_stream_ ? Framing::streamed : Framing::plain);
  if (std::holds_alternative<StreamStart>(decoded)) in_stream_ = true;
  if (std::holds_alternative<StreamStop>(decoded)) in_stream_ = false;

  std::forward_list<std::string> texts;
  const auto convert_all = [&](auto&... names) { ((names = texts.emplace_front(to_utf8(names))), ...); };
  if (auto* row = std::get_if<RowMessage>(&decoded)) row->tuples = texts.emplace_front(tuples_to_utf8(row->tuples));
  if (auto* type = std::get_if<TypeMessage>(&decoded)) convert_all(type->schema, type->name);
  if (auto* origin = std::get_if<Origin>(&decoded)) convert_all(origin->name);
  if (auto* logical = std::get_if<LogicalMessage>(&decoded)) convert_all(logical->message.prefix);
  if (auto* relation = std::get_if<RelationMessage>(&decoded)) {
    convert_all(relation->schema, relation->name);
    for (auto& attribute : relation->attributes) convert_all(attribute.name);
  }
  return encode(decoded);
}

}  // namespace spillway::source
