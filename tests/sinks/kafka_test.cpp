#include <random>
#include <set>

#include <gmock/gmock.h>
#include <spillway/checkpoint_file.hpp>
#include <spillway/error.hpp>
#include <spillway/sinks/kafka.hpp>

#include "sinks/kafka/producer_pool.hpp"
#include "sinks/kafka_cluster.hpp"
#include "support/database.hpp"

namespace spillway::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::int16_t produce_request = 0;

class Kafka : public testing::Test {
 protected:
  explicit Kafka(KafkaCluster::Kind kind = KafkaCluster::Kind::any) : cluster(kind) {
    source.exec(R"(create table t(id int primary key, body text); alter table t alter body set storage external;
                   create publication p for all tables)");
    source.create_slot("s");
  }

  [[nodiscard]] std::string topic(const std::string& table = "t") const {
    return sink.topic_prefix + "public." + table;
  }

  void catch_up() {
    Stream stream(options);
    stream.run(*make_kafka_sink(stream, sink));
  }

  std::string halt() {
    try {
      catch_up();
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  /// Of a topic with one partition, as `key value`.
  std::vector<std::string> lines(const std::string& name) {
    std::vector<std::string> found;
    for (const KafkaRecord& record : cluster.read(name, 1)) {
      found.push_back(record.key.value_or("none") + ' ' + record.value.value_or("none"));
    }
    return found;
  }

  KafkaCluster cluster;
  Database source;
  TempDir scratch;
  Options options{.conninfo = source.conninfo(), .slot = "s", .publications = {"p"}, .until = Now{}};
  // Real brokers keep their topics from one test to the next, hence the prefix.
  KafkaSinkOptions sink{.brokers = cluster.brokers(),
                        .topic_prefix = "test" + std::to_string(std::random_device()()) + '.',
                        .checkpoint_file = scratch / "checkpoint"};
};

TEST_F(Kafka, PublishesEachChangeUnderItsKey) {
  cluster.create_topic(topic(), 1);
  source.exec("insert into t values (1, 'a'); update t set body = 'b'; update t set id = 2; delete from t");
  catch_up();
  const std::string table = R"("schema":"public","table":"t")";
  EXPECT_THAT(lines(topic()),
              ElementsAre(R"({"id":1} {"op":"insert",)" + table + R"(,"new":{"id":1,"body":"a"}})",
                          R"({"id":1} {"op":"update",)" + table + R"(,"new":{"id":1,"body":"b"}})",
                          R"({"id":1} {"op":"delete",)" + table + R"(,"old":{"id":1}})", R"({"id":1} none)",
                          R"({"id":2} {"op":"insert",)" + table + R"(,"new":{"id":2,"body":"b"}})",
                          R"({"id":2} {"op":"delete",)" + table + R"(,"old":{"id":2}})", R"({"id":2} none)"));
  std::string ordinals;
  for (const KafkaRecord& record : cluster.read(topic(), 1)) {
    EXPECT_GT(Lsn::parse(record.id.substr(0, record.id.find(':'))), Lsn());
    ordinals += record.id.substr(record.id.find(':'));
  }
  EXPECT_EQ(ordinals, ":0:1:2:2:2:3:3");
}

TEST_F(Kafka, LeadsAMovedRowBackToItsToastedValueInTheEnvelope) {
  cluster.create_topic(topic(), 1);
  sink.json.format = JsonFormat::debezium;
  sink.tombstones = false;
  source.exec("insert into t values (1, repeat('x', 5000)); update t set id = 2");
  catch_up();
  EXPECT_THAT(lines(topic()),
              ElementsAre(HasSubstr(R"("op":"c")"), AllOf(StartsWith(R"({"id":1})"), HasSubstr(R"("op":"d")")),
                          AllOf(StartsWith(R"({"id":2} {"before":{"id":1})"), HasSubstr(R"("unchanged":["body"])"))));
}

TEST_F(Kafka, KeysSnapshotAndStreamAlikeForEveryIdentity) {
  source.exec(
      R"(create table pair(a numeric, n int, b timestamptz, primary key (b, a)); insert into pair values (1.50, 0, 'epoch');
                 create table whole(id int primary key, n int); alter table whole replica identity full; insert into whole values (1, 0);
                 create table bare(n int); insert into bare values (0))");
  for (const char* table : {"t", "pair", "whole", "bare"}) cluster.create_topic(topic(table), 1);
  options.snapshot = SnapshotMode::initial;
  catch_up();
  source.exec("update pair set n = 1; update whole set n = 1; insert into bare values (1)");
  catch_up();
  for (const auto& [table, key] : {std::pair{"pair", R"({"a":1.50,"b":"1970-01-01T00:00:00+00:00"})"},
                                   std::pair{"whole", R"({"id":1})"}, std::pair{"bare", "none"}}) {
    EXPECT_THAT(lines(topic(table)),
                ElementsAre(StartsWith(R"({} {"op":"reset")"), StartsWith(key + std::string(R"( {"op":"read")")),
                            AllOf(StartsWith(key), HasSubstr(R"("n":1)"))));
  }
}

/// MurmurHash2 with the seed of Kafka's Java client.
std::uint32_t java_hash(std::string_view key) {
  constexpr std::uint32_t m = 0x5bd1e995;
  const auto little_endian = [](std::string_view bytes) {
    std::uint32_t word = 0;
    for (std::size_t n = bytes.size(); n-- > 0;) word = word << 8 | static_cast<unsigned char>(bytes[n]);
    return word;
  };
  std::uint32_t hash = 0x9747b28c ^ static_cast<std::uint32_t>(key.size());
  for (; key.size() >= 4; key.remove_prefix(4)) {
    const std::uint32_t word = little_endian(key.substr(0, 4)) * m;
    hash = hash * m ^ (word ^ word >> 24) * m;
  }
  if (!key.empty()) hash = (hash ^ little_endian(key)) * m;
  hash = (hash ^ hash >> 13) * m;
  return hash ^ hash >> 15;
}

TEST_F(Kafka, PartitionsAsJavaDoesAndTruncatesEveryPartition) {
  constexpr int partitions = 5;
  cluster.create_topic(topic(), partitions);
  source.exec("insert into t select generate_series(1, 200); truncate t");
  catch_up();
  const std::vector<KafkaRecord> records = cluster.read(topic(), partitions);
  ASSERT_EQ(records.size(), 200 + partitions);
  for (std::size_t n = 0; n < records.size(); ++n) {
    if (n + 1 == records.size() || records[n + 1].partition != records[n].partition) {
      EXPECT_THAT(*records[n].value, StartsWith(R"({"op":"truncate")"));
    } else {
      EXPECT_EQ(records[n].partition, (java_hash(*records[n].key) & 0x7fffffff) % partitions);
    }
  }
}

TEST_F(Kafka, PublishesLogicalMessagesAndEscapesOddNames) {
  EXPECT_EQ(kafka_topic({"a.b", "Né-w_1"}), "a-2eb.N-c3-a9-2dw_1");
  options.messages = true;
  cluster.create_topic(sink.topic_prefix + "spillway-messages", 1);
  source.exec("select pg_logical_emit_message(true, 'outbox', 'hello')");
  catch_up();
  EXPECT_THAT(lines(sink.topic_prefix + "spillway-messages"),
              ElementsAre(AllOf(StartsWith("outbox {"), HasSubstr("hello"))));
}

TEST_F(Kafka, GivesEachOfManyRecordsItsOwnIdAndTheTimeOfSending) {
  cluster.create_topic(topic(), 1);
  sink.max_buffered_bytes = 256 * KiB;  // so that most records follow others' reports
  source.exec("insert into t select generate_series(1, 2000)");
  source.exec("insert into t select generate_series(2001, 4000)");
  const auto start = std::chrono::system_clock::now() - std::chrono::seconds(1);
  catch_up();
  const auto end = std::chrono::system_clock::now();

  std::set<std::string> ids;
  for (const KafkaRecord& record : cluster.read(topic(), 1)) {
    ASSERT_THAT(record.id, testing::EndsWith(':' + std::to_string(ids.size() % 2000)));
    ASSERT_EQ(record.headers, 1U);
    ASSERT_TRUE(start <= record.created_at && record.created_at <= end);
    ids.insert(record.id);
  }
  EXPECT_EQ(ids.size(), 4000U);
}

TEST_F(Kafka, KeepsEachOfManyTopicsInOrder) {
  const auto sampled = {"t1", "t40", "t250", "t300"};  // The broker creates the others.
  for (const char* table : sampled) cluster.create_topic(topic(table), 1);
  source.exec(R"(do $$ begin for n in 1..300 loop execute format('create table t%s(id int primary key)', n); end loop;
                   for id in 1..3 loop
                     for n in 1..300 loop execute format('insert into t%s values (%s)', n, id); end loop;
                   end loop; end $$)");
  sink.max_buffered_bytes = 100'000;
  catch_up();
  for (const char* table : sampled) {
    EXPECT_THAT(lines(topic(table)),
                ElementsAre(StartsWith(R"({"id":1})"), StartsWith(R"({"id":2})"), StartsWith(R"({"id":3})")));
  }
}

TEST_F(Kafka, ResumesFromTheCheckpointTopic) {
  cluster.create_topic(topic(), 1);
  sink.checkpoint_file.clear();
  options.snapshot = SnapshotMode::initial;
  for (int run = 0; run < 3; ++run) {
    source.exec("insert into t select count(*) from t");
    catch_up();
  }
  // Without its checkpoint, each run would have copied the table anew.
  EXPECT_THAT(lines(topic()),
              ElementsAre(HasSubstr("reset"), HasSubstr("read"), HasSubstr("insert"), HasSubstr("insert")));
}

TEST_F(Kafka, HaltsOnAnOversizedRecordUntilTheLimitIsRaised) {
  cluster.create_topic(topic(), 1);
  sink.properties["message.max.bytes"] = "2000";
  source.exec("insert into t values (1, repeat('secret', 1000))");
  const std::string error = halt();
  EXPECT_THAT(error, AllOf(HasSubstr("record_too_large"), HasSubstr("of public.t at"), Not(HasSubstr("secret"))));
  sink.properties.clear();
  catch_up();
  const std::vector<KafkaRecord> records = cluster.read(topic(), 1);
  ASSERT_EQ(records.size(), 1);
  EXPECT_THAT(error, HasSubstr(records[0].id.substr(0, records[0].id.find(':'))));
}

TEST_F(Kafka, RejectsBadOptions) {
  sink.properties["lingre.ms"] = "1";
  EXPECT_THAT(halt(), AllOf(HasSubstr("invalid_option"), HasSubstr("lingre.ms")));
  sink = {};
  EXPECT_THAT(halt(), HasSubstr("needs brokers"));
  sink.brokers = "me:secret@localhost:9092";
  EXPECT_THAT(halt(), AllOf(HasSubstr("no credentials"), testing::Not(HasSubstr("secret"))));
}

class KafkaFaults : public Kafka {
 protected:
  KafkaFaults() : Kafka(KafkaCluster::Kind::built_in) { cluster.create_topic(topic(), 1); }

  void fail_next_produce(rd_kafka_resp_err_t error) {
    rd_kafka_mock_push_request_errors_array(cluster.mock(), produce_request, 1, &error);
  }

  [[nodiscard]] Lsn stored_data_position() const {
    return CheckpointFile(sink.checkpoint_file).load().value().data_position();
  }
};

TEST_F(KafkaFaults, MakesNoProgressPastARecordThatTheBrokerRefused) {
  catch_up();
  const Lsn before = stored_data_position();
  source.exec("insert into t values (1)");
  for (const auto& [error, complaint] : {std::pair{RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, "record_too_large"},
                                         std::pair{RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, "sink_failed"}}) {
    fail_next_produce(error);
    EXPECT_THAT(halt(), AllOf(HasSubstr(complaint), HasSubstr("of public.t at")));
    EXPECT_EQ(stored_data_position(), before);
  }
  catch_up();
  EXPECT_EQ(lines(topic()).size(), 1);
  EXPECT_GT(stored_data_position(), before);
}

TEST_F(KafkaFaults, HaltsOnATopicThatIsMissingOrForbiddenWhicheverProducerHasIt) {
  source.exec("do $$ begin for n in 1..40 loop execute format('create table t%s(id int)', n); end loop; end $$");
  catch_up();
  const Lsn before = stored_data_position();
  source.exec("do $$ begin for n in 1..40 loop execute format('insert into t%s values (1)', n); end loop; end $$");
  sink.properties["message.timeout.ms"] = "1000";
  for (const auto error : {RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED}) {
    rd_kafka_mock_topic_set_error(cluster.mock(), topic("t40").c_str(), error);
    EXPECT_THAT(halt(), AllOf(HasSubstr("sink_failed"), HasSubstr(topic("t40")), HasSubstr(rd_kafka_err2str(error))));
    EXPECT_EQ(stored_data_position(), before);
  }
}

TEST_F(KafkaFaults, GetsPastPassingAndFatalErrors) {
  source.exec("insert into t select generate_series(1, 3000)");
  for (const auto error : {RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION, RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
                           RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER, RD_KAFKA_RESP_ERR_UNKNOWN}) {
    fail_next_produce(error);
  }
  catch_up();
  std::set<std::string> ids;
  for (const KafkaRecord& record : cluster.read(topic(), 1)) ids.insert(record.id);
  EXPECT_EQ(ids.size(), 3000);
}

TEST_F(KafkaFaults, HoldsItsPlaceWhileTheBrokerIsDown) {
  catch_up();
  const Lsn before = stored_data_position();
  source.exec("insert into t select g, repeat('x', 1000) from generate_series(1, 3000) g");
  rd_kafka_mock_broker_set_down(cluster.mock(), 1);
  sink.max_buffered_bytes = 100'000;
  sink.properties["message.timeout.ms"] = "500";
  Stream stream(options);
  const auto kafka = make_kafka_sink(stream, sink);
  while (stream.stats().transactions == 0) ASSERT_TRUE(stream.poll(*kafka, std::chrono::milliseconds(10)));
  EXPECT_EQ(stored_data_position(), before);

  rd_kafka_mock_broker_set_up(cluster.mock(), 1);
  stream.run(*kafka);
  EXPECT_EQ(lines(topic()).size(), 3000);
}

TEST_F(KafkaFaults, TakesNoMoreRecordsThanItsBufferHolds) {
  rd_kafka_mock_broker_set_down(cluster.mock(), 1);
  const kafka::Config config({{"bootstrap.servers", cluster.brokers()}, {"message.timeout.ms", "200"}},
                             Stream(options).options().logger);
  kafka::ProducerPool producers(config, 100'000);
  const auto open = [&](int n) -> const kafka::Topic& { return producers.open(topic(std::to_string(n)), "a test"); };
  for (int n = 0; n < 100; ++n) open(n);
  ASSERT_NE(&open(0).producer, &open(99).producer);
  // Tombstones, since librdkafka's own limit overlooks keys.
  const std::string key(10'000, 'k');
  int taken = 0;
  const auto send_many = [&] {
    for (; taken < 1000; ++taken) producers.send(open(taken % 2 * 99), {.key = key});
  };
  EXPECT_THROW(send_many(), RetryLater);
  EXPECT_EQ(taken, 10);
}

TEST_F(Kafka, TheProgramPassesItsFlagsOn) {
  cluster.create_topic(topic(), 1);
  source.exec("insert into t values (1)");
  run_checked({program("spillway-mirror"), "--dsn", options.conninfo, "--slot", "s", "--publication", "p", "--until",
               "now", "--to", "kafka://" + cluster.brokers(), "--topic-prefix", sink.topic_prefix, "--format",
               "debezium", "-X", "compression.type=gzip"});
  EXPECT_THAT(lines(topic()), ElementsAre(StartsWith(R"({"id":1} {"before":null,"after":{"id":1,"body":null})")));
}

}  // namespace
}  // namespace spillway::test
