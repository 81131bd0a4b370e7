#include "values/json_value.hpp"

#include "values/decimal.hpp"
#include "values/json_syntax.hpp"
#include "values/literals.hpp"

namespace spillway::values {
namespace {

JsonValueWriter::Function function_for(const Type& type);

bool write_part(JsonWriter& out, JsonValueWriter::Function write, const Type& type, Cell part) {
  if (part.state == ValueState::null) {
    out.raw("null");
  } else if (!write(out, type, part.text)) {
    return false;
  }
  out.raw(',');
  return true;
}

bool write_string(JsonWriter& out, const Type& /*type*/, std::string_view text) {
  out.string(text);
  return true;
}

bool write_boolean(JsonWriter& out, const Type& /*type*/, std::string_view text) {
  out.boolean(text == "t");
  return text == "t" || text == "f";
}

bool write_integer(JsonWriter& out, const Type& /*type*/, std::string_view text) {
  char* to = out.room(text.size());
  if (text.starts_with('-')) {
    *to++ = '-';
    text.remove_prefix(1);
  }
  for (const char c : text) {
    if (!is_digit(c)) return false;
    *to++ = c;
  }
  out.advance(to);
  return text.size() == 1 || (!text.empty() && text.front() != '0');
}

bool write_number(JsonWriter& out, const Type& /*type*/, std::string_view text) {
  if (is_json_number(text)) {
    out.raw(text);
    return true;
  }
  out.string(text);
  return is_non_finite(text);
}

bool write_document(JsonWriter& out, const Type& /*type*/, std::string_view text) {
  if (!is_json(text)) return false;
  out.document(text);
  return true;
}

/// `2024-05-06 07:08:09.5+00 BC` becomes `2024-05-06T07:08:09.5+00:00 BC`.
bool write_timestamp(JsonWriter& out, const Type& type, std::string_view text) {
  if (text.ends_with("infinity")) return write_string(out, type, text);
  const bool bc = text.ends_with(" BC");
  if (bc) text.remove_suffix(3);

  const std::size_t year = Cursor(text).take_digits().size();
  const std::string_view rest = text.substr(year);
  if (rest.size() < std::string_view("-05-06 07:08:09").size() || rest[0] != '-' || rest[6] != ' ' || rest[9] != ':') {
    return false;
  }
  const bool zoned = type.id == TypeId::timestamptz;
  if (zoned != text.ends_with("+00")) return false;

  const std::size_t start = out.position();
  out.string(text);
  const std::size_t closing_quote = out.position() - 1;
  if (closing_quote != start + 1 + text.size()) return false;  // something was escaped
  out.rewind(start + 1 + year + 6);
  out.raw('T');
  out.rewind(closing_quote);
  if (zoned) out.raw(":00");
  if (bc) out.raw(" BC");
  out.raw('"');
  return true;
}

bool write_array(JsonWriter& out, const Type& type, std::string_view text) {
  const Type& element = *element_type(type);
  const auto write = function_for(element);
  ArrayReader reader(type, text);
  for (;;) {
    switch (reader.next()) {
      case ArrayReader::Token::open: out.raw('['); break;
      case ArrayReader::Token::element:
        if (!write_part(out, write, element, reader.element())) return false;
        break;
      case ArrayReader::Token::close:
        out.close(']');
        out.raw(',');
        break;
      case ArrayReader::Token::end: out.rewind(out.position() - 1); return true;
      case ArrayReader::Token::malformed: return false;
    }
  }
}

bool write_composite(JsonWriter& out, const Type& type, std::string_view text) {
  RecordReader reader(text);
  out.raw('{');
  for (const Type::Field& field : type.fields) {
    out.string(field.name);
    out.raw(':');
    const auto cell = reader.next();
    if (!cell || !write_part(out, function_for(*field.type), *field.type, *cell)) return false;
  }
  out.close('}');
  return reader.finish();
}

/// `"a"=>"1", "b"=>NULL`. The extension has a cast to `json`, which `to_json` uses.
bool write_hstore(JsonWriter& out, const Type& /*type*/, std::string_view text) {
  LiteralCursor cursor(text);
  const auto copy_quoted = [&] {
    const auto quoted = cursor.take_quoted();
    if (quoted) out.string(*quoted);
    return quoted.has_value();
  };
  out.raw('{');
  while (!cursor.at_end()) {
    if (!copy_quoted() || !cursor.skip("=>")) return false;
    out.raw(':');
    if (cursor.skip("NULL")) {
      out.raw("null");
    } else if (!copy_quoted()) {
      return false;
    }
    out.raw(',');
    cursor.skip(", ");
  }
  out.close('}');
  return true;
}

JsonValueWriter::Function function_for(const Type& type) {
  switch (type.id) {
    case TypeId::boolean: return write_boolean;
    case TypeId::int2:
    case TypeId::int4:
    case TypeId::int8: return write_integer;
    case TypeId::float4:
    case TypeId::float8:
    case TypeId::numeric: return write_number;
    case TypeId::json:
    case TypeId::jsonb: return write_document;
    case TypeId::timestamp:
    case TypeId::timestamptz: return write_timestamp;
    default: break;
  }
  if (element_type(type) != nullptr) return write_array;
  if (type.kind == Type::Kind::composite) return write_composite;
  if (type.kind == Type::Kind::scalar && type.name == "hstore") return write_hstore;
  return write_string;
}

}  // namespace

JsonValueWriter::JsonValueWriter(const Type& type, JsonValues values)
    : type_(&type), write_(values == JsonValues::json ? function_for(type) : write_string) {}

}  // namespace spillway::values
