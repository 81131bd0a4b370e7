target_sources(spillway PRIVATE
  block_file.cpp
  directory.cpp
  seal.cpp
)
