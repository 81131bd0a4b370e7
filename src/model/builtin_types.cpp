#include "model/builtin_types.hpp"

#include <map>

namespace spillway::model {
namespace {

struct Builtin {
  const char* name;
  std::uint32_t id;
  std::uint32_t array_id;
};

constexpr Builtin builtins[] = {
    {"bool", 16, 1000},      {"bytea", 17, 1001},      {"name", 19, 1003},          {"int8", 20, 1016},
    {"int2", 21, 1005},      {"int4", 23, 1007},       {"text", 25, 1009},          {"oid", 26, 1028},
    {"json", 114, 199},      {"xml", 142, 143},        {"cidr", 650, 651},          {"float4", 700, 1021},
    {"float8", 701, 1022},   {"money", 790, 791},      {"inet", 869, 1041},         {"bpchar", 1042, 1014},
    {"varchar", 1043, 1015}, {"date", 1082, 1182},     {"time", 1083, 1183},        {"timestamp", 1114, 1115},
    {"timetz", 1266, 1270},  {"interval", 1186, 1187}, {"timestamptz", 1184, 1185}, {"numeric", 1700, 1231},
    {"uuid", 2950, 2951},    {"jsonb", 3802, 3807},
};

using Types = std::map<TypeId, std::shared_ptr<const Type>>;

const Types& all_types() {
  // Never destroyed: a stream with static storage may still be reading while the process exits.
  static const Types* const types = [] {
    auto* made = new Types;
    for (const auto& [name, id, array_id] : builtins) {
      const auto scalar = std::make_shared<const Type>(Type{TypeId{id}, "pg_catalog", name, Type::Kind::scalar});
      made->emplace(TypeId{id}, scalar);
      made->emplace(TypeId{array_id},
                    std::make_shared<const Type>(
                        Type{TypeId{array_id}, "pg_catalog", '_' + scalar->name, Type::Kind::array, scalar}));
    }
    return made;
  }();
  return *types;
}

}  // namespace

std::shared_ptr<const Type> builtin_type(TypeId id) {
  const auto found = all_types().find(id);
  return found == all_types().end() ? nullptr : found->second;
}

std::shared_ptr<const Type> builtin_type(std::string_view name) {
  for (const auto& [id, type] : all_types()) {
    if (type->name == name) return type;
  }
  return nullptr;
}

}  // namespace spillway::model
