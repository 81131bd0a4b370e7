target_sources(spillway PRIVATE
  builtin_types.cpp
  change.cpp
  error.cpp
  lsn.cpp
  owned.cpp
  relation.cpp
  row.cpp
  schema_change.cpp
  size.cpp
  text.cpp
  transaction.cpp
  value.cpp
)
