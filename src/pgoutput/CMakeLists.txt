target_sources(spillway PRIVATE
  copy_text.cpp
  decoder.cpp
  encoder.cpp
)
