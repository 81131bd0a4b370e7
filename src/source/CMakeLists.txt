target_sources(spillway PRIVATE
  backlog.cpp
  connection.cpp
  connector.cpp
  conninfo.cpp
  failures.cpp
  fetch.cpp
  pacer.cpp
  replication.cpp
  result.cpp
  server.cpp
  side_connection.cpp
  slots.cpp
  table_catalog.cpp
  transcoder.cpp
  type_catalog.cpp
  waiter.cpp
)
