# What the two SQL sinks share. It has no header of its own.
spillway_add_component(sql
  SOURCES sql/database.cpp sql/ledger.cpp sql/mirror.cpp sql/table_registry.cpp sql/table_shaper.cpp
  PACKAGES fmt spdlog
  LINK fmt::fmt spdlog::spdlog)

spillway_add_component(postgres
  SOURCES postgres/batch.cpp postgres/binary_value.cpp postgres/connection.cpp postgres/copy_encoder.cpp
          postgres/encoding.cpp postgres/parameters.cpp postgres/postgres_sink.cpp postgres/statements.cpp
          postgres/table_facts.cpp postgres/writer.cpp
  USES sql
  PACKAGES PostgreSQL fmt
  LINK PostgreSQL::PostgreSQL fmt::fmt)

spillway_add_component(sqlite
  SOURCES sqlite/connection.cpp sqlite/insert_queue.cpp sqlite/sqlite_sink.cpp sqlite/writer.cpp
  USES sql
  PACKAGES SQLite3 fmt
  LINK SQLite::SQLite3 fmt::fmt)

spillway_add_component(kafka
  SOURCES kafka/checkpoint_topic.cpp kafka/client.cpp kafka/id_headers.cpp kafka/kafka_sink.cpp kafka/producer.cpp
          kafka/producer_pool.cpp kafka/publisher.cpp
  PACKAGES fmt spdlog
  PKG_CONFIG rdkafka
  LINK fmt::fmt spdlog::spdlog)
