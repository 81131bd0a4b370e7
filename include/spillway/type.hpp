#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace spillway {

/// A type's OID. Those named here are the same on every server; a user's type has a number of its own.
enum class TypeId : std::uint32_t {
  boolean = 16,
  bytea = 17,
  name = 19,
  int8 = 20,
  int2 = 21,
  int4 = 23,
  text = 25,
  oid = 26,
  json = 114,
  float4 = 700,
  float8 = 701,
  bpchar = 1042,
  varchar = 1043,
  date = 1082,
  time = 1083,
  timestamp = 1114,
  timestamptz = 1184,
  interval = 1186,
  timetz = 1266,
  numeric = 1700,
  uuid = 2950,
  jsonb = 3802,
};

/// How a value's text is to be read. A domain is described as its base type, at every level.
struct Type {
  enum class Kind : std::uint8_t {
    scalar,
    enumeration,
    array,
    composite,
    unknown,  ///< No longer in the server's catalog: only the text is available.
  };

  struct Field {
    std::string name;
    std::shared_ptr<const Type> type;
  };

  TypeId id{};
  std::string schema{};
  std::string name{};
  Kind kind = Kind::unknown;
  std::shared_ptr<const Type> element{};  ///< Of an array.
  char delimiter = ',';                   ///< Between an array's elements.
  std::vector<Field> fields{};            ///< Of a composite, in order.
};

}  // namespace spillway
