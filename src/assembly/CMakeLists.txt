target_sources(spillway PRIVATE
  assembler.cpp
  block_pool.cpp
  change_reader.cpp
  draft.cpp
  frames.cpp
  outbox.cpp
  relation_cache.cpp
  window.cpp
)
