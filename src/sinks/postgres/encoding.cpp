#include "sinks/postgres/encoding.hpp"

namespace spillway::postgres {

Encodings::Encodings(const sql::Mapping& mapping, const TableFacts& facts) : relation_(*mapping.relation) {
  const Encoding as_text{false, TypeId::text, binary_encoder(TypeId::text, TypeId::text)};
  for (const Column& column : relation_.columns()) {
    const TypeId target = facts.column(column.name).base_type_id;
    const BinaryEncoder encoder = binary_encoder(column.type->id, target);
    columns_.push_back(encoder != nullptr ? Encoding{true, target, encoder} : as_text);
  }
}

}  // namespace spillway::postgres
