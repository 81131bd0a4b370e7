target_sources(spillway PRIVATE
  completion.cpp
  ledger.cpp
  resume.cpp
  retry.cpp
)
