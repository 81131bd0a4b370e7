#include "values/literals.hpp"

#include <algorithm>

#include "model/builtin_types.hpp"

namespace spillway::values {
namespace {

constexpr TypeId int2vector{22};
constexpr TypeId oidvector{30};

}  // namespace

bool LiteralCursor::skip(std::string_view expected) noexcept {
  if (!rest_.starts_with(expected)) return false;
  rest_.remove_prefix(expected.size());
  return true;
}

bool LiteralCursor::skip(char expected) noexcept { return skip({&expected, 1}); }

std::string_view LiteralCursor::take_until(char one, char other) noexcept {
  std::size_t size = 0;
  while (size < rest_.size() && rest_[size] != one && rest_[size] != other) ++size;
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

std::optional<std::string_view> LiteralCursor::take_quoted() {
  if (!skip('"')) return std::nullopt;
  unescaped_.clear();
  for (;;) {
    const std::string_view run = take_until('"', '\\');
    if (!rest_.starts_with("\"\"") && skip('"')) {
      return unescaped_.empty() ? run : std::string_view(unescaped_.append(run));
    }
    if (rest_.size() < 2) return std::nullopt;
    unescaped_.append(run).push_back(rest_[1]);
    rest_.remove_prefix(2);
  }
}

ArrayReader::ArrayReader(std::string_view text, char delimiter) noexcept : cursor_(text), delimiter_(delimiter) {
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

std::optional<std::string> vector_as_array(const Type& type, std::string_view text) {
  if (type.id != int2vector && type.id != oidvector) return std::nullopt;
  std::string literal = '{' + std::string(text) + '}';
  std::replace(literal.begin(), literal.end(), ' ', ',');
  return literal;
}

const Type* element_type(const Type& type) {
  if (type.id == int2vector) return model::builtin_type(TypeId::int2).get();
  if (type.id == oidvector) return model::builtin_type(TypeId::oid).get();
  return type.kind == Type::Kind::array ? type.element.get() : nullptr;
}

}  // namespace spillway::values
