target_sources(spillway PRIVATE
  bell.cpp
  channel.cpp
  checkpoint_file.cpp
  dispatcher.cpp
  dropped_tables.cpp
  options.cpp
  pump.cpp
  reader.cpp
  replay.cpp
  runner.cpp
  session.cpp
  shared.cpp
  shortcut.cpp
  slot_calls.cpp
  stream.cpp
  uplink.cpp
)
