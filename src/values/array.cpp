#include <spillway/array.hpp>

#include <optional>

#include "model/text.hpp"
#include "values/literals.hpp"

namespace spillway {
namespace {

using Token = values::ArrayReader::Token;

[[noreturn]] void fail_malformed(const Value& array) { array.fail("it is not a well-formed array"); }

const Type& element_type_of(const Value& array) {
  const Type* element = values::element_type(array.type());
  if (element == nullptr) array.fail("it is not of an array type that the catalog describes, or has fewer dimensions");
  return *element;
}

/// Works out an array's dimensions from its tokens. Each method returns false if the array is ragged.
class Shape {
 public:
  bool open() {
    if (counts_.size() == dimensions_.size()) {
      if (has_elements_) return false;
      dimensions_.emplace_back();
    }
    if (!counts_.empty()) ++counts_.back();
    counts_.push_back(0);
    return true;
  }

  bool element() noexcept {
    has_elements_ = true;
    ++counts_.back();
    return counts_.size() == dimensions_.size();
  }

  bool close() noexcept {
    const std::size_t count = counts_.back();
    counts_.pop_back();
    std::size_t& size = dimensions_[counts_.size()].size;
    if (size == 0) size = count;
    return size == count && (count > 0 || counts_.empty());
  }

  /// Adds the lower bounds of `[0:1][1:2]`. None if the bounds are not those of this shape.
  std::optional<std::vector<Dimension>> finish(std::string_view bounds) {
    if (!has_elements_) dimensions_.clear();
    if (bounds.empty()) return std::move(dimensions_);
    values::Cursor cursor(bounds);
    const auto bound = [&](char before) {
      return cursor.skip(before) ? model::parse_integer<std::int32_t>(cursor.take_until(':', ']')) : std::nullopt;
    };
    for (Dimension& dimension : dimensions_) {
      const auto lower = bound('[');
      const auto upper = bound(':');
      if (!lower || !upper || !cursor.skip(']')) return std::nullopt;
      if (std::int64_t{*upper} - *lower + 1 != static_cast<std::int64_t>(dimension.size)) return std::nullopt;
      dimension.lower_bound = *lower;
    }
    return cursor.at_end() ? std::optional(std::move(dimensions_)) : std::nullopt;
  }

 private:
  std::vector<Dimension> dimensions_;
  std::vector<std::size_t> counts_;  // of the items so far in each pair of braces that is open
  bool has_elements_ = false;
};

/// The text of the slice whose opening brace was just read.
std::string_view take_slice(const Value& array, values::ArrayReader& reader) {
  const char* const start = reader.position() - 1;
  for (const std::size_t depth = reader.depth(); reader.depth() >= depth;) {
    if (reader.next() == Token::malformed) fail_malformed(array);
  }
  return {start, reader.position()};
}

}  // namespace

std::vector<Dimension> for_each_element(const Value& array, const std::function<void(const Value&)>& visit) {
  values::ArrayReader reader(array.type(), array.text());
  const Type& element = element_type_of(array);
  Shape shape;
  for (Token token = reader.next(); token != Token::end; token = reader.next()) {
    if (token == Token::element && shape.element()) {
      visit(array.part(reader.element(), element));
    } else if (!(token == Token::open && shape.open()) && !(token == Token::close && shape.close())) {
      fail_malformed(array);
    }
  }
  auto dimensions = shape.finish(reader.bounds());
  if (!dimensions) fail_malformed(array);
  return std::move(*dimensions);
}

void detail::for_each_item(const Value& array, Slices slices, const std::function<void(const Value&)>& visit) {
  values::ArrayReader reader(array.type(), array.text());
  const Type& element = element_type_of(array);
  if (reader.next() != Token::open) fail_malformed(array);
  for (Token token = reader.next(); token != Token::end; token = reader.next()) {
    if (token == Token::malformed) fail_malformed(array);
    if (token == Token::element) visit(array.part(reader.element(), element));
    if (token != Token::open) continue;
    if (slices == Slices::refused) {
      array.fail("it has more dimensions; nest std::vector, or convert to spillway::Array");
    }
    visit(array.part({take_slice(array, reader), ValueState::present}, array.type()));
  }
}

}  // namespace spillway
