#include "values/literals.hpp"

#include <algorithm>
#include <iterator>

#include "model/builtin_types.hpp"

namespace spillway::values {
namespace {

constexpr TypeId int2vector{22};
constexpr TypeId oidvector{30};

/// The usual literal for a vector's text; empty for any other type.
std::string vector_as_array(const Type& type, std::string_view text) {
  if (type.id != int2vector && type.id != oidvector) return {};
  std::string literal = "[0:" + std::to_string(std::count(text.begin(), text.end(), ' ')) + "]={";
  std::replace_copy(text.begin(), text.end(), std::back_inserter(literal), ' ', type.delimiter);
  return text.empty() ? "{}" : literal + '}';
}

}  // namespace

std::optional<std::string_view> LiteralCursor::take_quoted() {
  if (!skip('"')) return std::nullopt;
  unescaped_.clear();
  for (;;) {
    const std::string_view run = take_until('"', '\\');
    if (at_end()) return std::nullopt;
    if (take() == '"' && !at('"')) return unescaped_.empty() ? run : std::string_view(unescaped_.append(run));
    if (at_end()) return std::nullopt;
    unescaped_.append(run).push_back(take());
  }
}

ArrayReader::ArrayReader(const Type& type, std::string_view text)
    : vector_literal_(vector_as_array(type, text)),
      cursor_(vector_literal_.empty() ? text : vector_literal_),
      delimiter_(type.delimiter) {
  if (cursor_.at('[')) {
    bounds_ = cursor_.take_until('=', '=');
    cursor_.skip('=');
  }
}

ArrayReader::Token ArrayReader::next() {
  if (depth_ == 0 && after_item_) return cursor_.at_end() ? Token::end : Token::malformed;
  if (depth_ > 0 && cursor_.skip('}')) {
    --depth_;
    after_item_ = true;
    return Token::close;
  }
  if (after_item_ && !cursor_.skip(delimiter_)) return Token::malformed;
  after_item_ = !cursor_.skip('{');
  if (after_item_) return depth_ > 0 ? read_element() : Token::malformed;
  ++depth_;
  return Token::open;
}

ArrayReader::Token ArrayReader::read_element() {
  if (cursor_.at('"')) {
    const auto text = cursor_.take_quoted();
    if (!text) return Token::malformed;
    element_ = {*text, ValueState::present};
    return Token::element;
  }
  const std::string_view text = cursor_.take_until(delimiter_, '}');
  element_ = text == "NULL" ? Cell{{}, ValueState::null} : Cell{text, ValueState::present};
  return text.empty() ? Token::malformed : Token::element;
}

std::optional<Cell> RecordReader::next() {
  if (!opened_ || (!first_ && !cursor_.skip(','))) return std::nullopt;
  first_ = false;
  if (cursor_.at('"')) {
    const auto text = cursor_.take_quoted();
    if (!text) return std::nullopt;
    return Cell{*text, ValueState::present};
  }
  const std::string_view text = cursor_.take_until(',', ')');
  return Cell{text, text.empty() ? ValueState::null : ValueState::present};
}

const Type* element_type(const Type& type) {
  if (type.id == int2vector) return model::builtin_type(TypeId::int2).get();
  if (type.id == oidvector) return model::builtin_type(TypeId::oid).get();
  return type.kind == Type::Kind::array ? type.element.get() : nullptr;
}

}  // namespace spillway::values
