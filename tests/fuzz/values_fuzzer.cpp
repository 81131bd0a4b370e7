// Reads the input as a value of every type. Conversions may only throw `conversion_failed`, and JSON must be one line
// of valid JSON in valid UTF-8.

#include <utf8cpp/utf8/core.h>
#include <spillway/spillway.hpp>

#include "fuzz/fuzzing.hpp"
#include "values/json_syntax.hpp"
#include "values/samples.hpp"

namespace spillway::test {
namespace {

template <typename T>
std::optional<T> attempt(const Value& value) {
  try {
    return value.as<T>();
  } catch (const Error& error) {
    require(error.code() == ErrorCode::conversion_failed);
    return std::nullopt;
  }
}

template <typename... Types>
void attempt_each(const Value& value) {
  (attempt<Types>(value), ...);
}

void read_as_scalars(const Value& value) {
  using namespace std::chrono;
  attempt_each<bool, std::int16_t, std::uint64_t, float, Bytes, Lsn, DateTime, Timestamp, local_time<nanoseconds>,
               year_month_day, TimeWithOffset, Interval, nanoseconds, hours>(value);
  if (const auto uuid = attempt<Uuid>(value)) require(Uuid::parse(uuid->to_string()) == *uuid);
  if (const auto number = attempt<Numeric>(value)) require(number->units(0) == attempt<std::int64_t>(value));
}

void read_as_containers(const Value& array, const Value& composite) {
  using Text = std::optional<std::string>;
  if (const auto shaped = attempt<Array<Text>>(array); shaped && !shaped->dimensions.empty()) {
    std::size_t size = 1;
    for (const Dimension& dimension : shaped->dimensions) size *= dimension.size;
    require(size == shaped->elements.size());
    if (shaped->dimensions.size() == 1) require(attempt<std::vector<Text>>(array) == shaped->elements);
  }
  attempt<std::vector<std::vector<Text>>>(array);
  attempt<std::tuple<Text, std::vector<DateTime>, Json>>(composite);
}

void check_json(const Value& value) {
  const std::string json = to_json(value);
  require(values::is_json(json) && utf8::is_valid(json.begin(), json.end()));
  require(json.find_first_of("\r\n") == std::string::npos);
}

}  // namespace
}  // namespace spillway::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace spillway;
  using namespace spillway::test;
  static const TypePtr record =
      composite_of({{"a\xff", builtin("text")}, {"b", builtin("_timestamptz")}, {"c", builtin("json")}});
  static const Sample bytea("bytea");
  static const Sample texts("_text");
  static const Sample composite(record);
  static const Sample json_samples[] = {
      bytea,
      texts,
      composite,
      Sample(array_of(record, ';')),
      Sample("bool"),
      Sample("int8"),
      Sample("json"),
      Sample("numeric"),
      Sample("timestamp"),
      Sample("timestamptz"),
      Sample(user_type(Type::Kind::scalar, "hstore")),
      Sample(user_type(Type::Kind::array, "int2vector", TypeId{22})),
  };

  const std::string_view text(reinterpret_cast<const char*>(data), size);
  read_as_scalars(bytea(text));
  read_as_containers(texts(text), composite(text));
  for (const Sample& sample : json_samples) check_json(sample(text));
  return 0;
}
