add_subdirectory(end_to_end)
add_subdirectory(micro)
