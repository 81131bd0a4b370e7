find_path(SPILLWAY_UTFCPP_INCLUDE_DIR utf8cpp/utf8.h REQUIRED)
target_include_directories(spillway SYSTEM PRIVATE ${SPILLWAY_UTFCPP_INCLUDE_DIR})

target_sources(spillway PRIVATE
  array.cpp
  composite.cpp
  convert.cpp
  datetime.cpp
  datetime_text.cpp
  decimal.cpp
  json.cpp
  json_events.cpp
  json_syntax.cpp
  json_table.cpp
  json_value.cpp
  json_writer.cpp
  literals.cpp
  numeric.cpp
  uuid.cpp
)
