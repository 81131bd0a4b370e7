target_sources(spillway PRIVATE
  bulk_policy.cpp
  completion.cpp
  ledger.cpp
  resume.cpp
  retry.cpp
)
