#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <spillway/relation.hpp>
#include <spillway/value.hpp>

#include "model/builtin_types.hpp"

namespace spillway::test {

using TypePtr = std::shared_ptr<const Type>;

inline TypePtr builtin(std::string_view name) { return model::builtin_type(name); }

inline TypePtr user_type(Type::Kind kind, std::string name, TypeId id = TypeId{20'000}) {
  return std::make_shared<const Type>(Type{id, "public", std::move(name), kind});
}

inline TypePtr array_of(TypePtr element, char delimiter = ',') {
  return std::make_shared<const Type>(
      Type{TypeId{20'001}, "public", "list", Type::Kind::array, std::move(element), delimiter});
}

inline TypePtr composite_of(std::vector<Type::Field> fields) {
  return std::make_shared<const Type>(
      Type{TypeId{20'002}, "public", "pair", Type::Kind::composite, nullptr, ',', std::move(fields)});
}

/// The table `public.t`, whose only column is `c`: a maker of values of one type.
class Sample {
 public:
  explicit Sample(const TypePtr& type)
      : relation_(std::make_shared<const Relation>(RelationId{1}, "public", "t", ReplicaIdentity::primary_key,
                                                   std::vector<Column>{{"c", type->id, -1, false, type}})) {}
  explicit Sample(std::string_view builtin_name) : Sample(builtin(builtin_name)) {}

  Value operator()(std::string_view text) const { return {{text, ValueState::present}, *relation_, 0}; }
  Value operator()(ValueState state) const { return {{{}, state}, *relation_, 0}; }

 private:
  std::shared_ptr<const Relation> relation_;
};

}  // namespace spillway::test
