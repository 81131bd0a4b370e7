#include "integration/harness.hpp"

#include <iostream>
#include <utility>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

namespace spillway {

void PrintTo(ErrorCode code, std::ostream* out) { *out << to_string(code); }
void PrintTo(StreamState state, std::ostream* out) { *out << to_string(state); }

namespace test {

bool register_since(int version, const char* suite, const char* name, const char* file, int line, void (*body)()) {
  struct Case final : testing::Test {
    explicit Case(void (*function)()) : run(function) {}
    void TestBody() override { run(); }
    void (*run)();
  };
  if (Cluster::major_version() < version) return false;
  testing::RegisterTest(suite, name, nullptr, nullptr, file, line,
                        [body]() -> testing::Test* { return new Case(body); });
  return true;
}

testing::AssertionResult contains(std::string_view text, std::string_view part) {
  const bool found = text.find(part) != std::string_view::npos;
  return testing::AssertionResult(found) << '"' << part << (found ? "\" is in: " : "\" is not in: ") << text;
}

testing::AssertionResult is_error(const Error& error, ErrorCode code, std::string_view part) {
  if (error.code() != code) return testing::AssertionFailure() << "not " << to_string(code) << " but " << error.what();
  return contains(error.what(), part);
}

Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_FALSE(contains(error.what(), secret));
    return error;
  }
  throw std::runtime_error("no Error was thrown");
}

struct LogCapture::Store final : spdlog::sinks::base_sink<std::mutex> {
  std::string read() {
    const std::scoped_lock lock(mutex_);
    return text;
  }
  void sink_it_(const spdlog::details::log_msg& message) override {
    text.append(message.payload.data(), message.payload.size()) += '\n';
  }
  void flush_() override {}

  std::string text;
};

LogCapture::LogCapture()
    : store_(std::make_shared<Store>()), logger_(std::make_shared<spdlog::logger>("test", store_)) {
  logger_->set_level(spdlog::level::trace);
}

LogCapture::~LogCapture() {
  EXPECT_FALSE(contains(text(), secret));
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) std::cout << "The stream's log:\n" << text();
}

std::string LogCapture::text() const { return store_->read(); }

bool LogCapture::shows(std::string_view part) const {
  return wait_until([&] { return text().find(part) != std::string::npos; });
}

Background::Background(const Options& options, Sink& sink)
    : stream_(options), thread_([this, &sink] {
        try {
          stream_.run(sink);
        } catch (...) {
          failure_ = std::current_exception();
        }
        running_ = false;
      }) {}

Background::~Background() {
  stream_.stop();
  thread_.join();
  EXPECT_NO_THROW(join());
}

bool Background::reaches(StreamState state) {
  return wait_until([&] { return !running_ || stream_.stats().state == state; }) && running_;
}

bool Background::catches_up(Sql& source) {
  const Lsn position = wal_end(source);
  return wait_until([&] { return !running_ || stream_.wait_for(position, 100ms); }) && running_;
}

void Background::join() {
  if (!wait_until([this] { return !running_; })) throw std::runtime_error("the run has not ended");
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Background::stop() {
  stream_.stop();
  join();
}

Scene::Scene(Cluster& cluster, Slot slot, const std::string& database_options)
    : db(cluster, database_options),
      options{.conninfo = db.conninfo(),
              .slot = "s",
              .publications = {"p"},
              .spill_dir = spill_dir.path(),
              .max_backoff = 50ms,
              .logger = log.logger()} {
  db.exec("create table t(id int primary key, v text); create publication p for all tables");
  if (slot == Slot::created) db.create_slot(options.slot);
}

Lines Scene::drain() {
  Options up_to_now = options;
  up_to_now.until = Now{};
  Background run(up_to_now, sink);
  static_cast<void>(wait_until([&] { return !run.is_running(); }));
  stats = run->stats();
  run.join();
  return sink.news();
}

Error Scene::refusal() {
  return error_of([this] { drain(); });
}

void Scene::insert(int id) { db.exec("insert into t values ($1, $2)", {std::to_string(id), secret}); }

void Scene::set(const std::string& name, const std::string& value) {
  db.exec("alter database " + db.name() + " set " + name + " = '" + value + "'");
}

Lsn Scene::acknowledged() const { return inspect_slot(options).value().confirmed_flush_lsn; }

std::string fill(int first, int last) {
  return "insert into t select id, rpad('" + secret + "', 100, 'x') from generate_series(" + std::to_string(first) +
         ", " + std::to_string(last) + ") id;";
}

Lines filled(int first, int last) {
  Lines lines;
  for (int id = first; id <= last; ++id) lines.push_back("insert t " + std::to_string(id) + "|<100 bytes>");
  return lines;
}

Lines inserted(std::initializer_list<int> ids) {
  Lines lines;
  for (const int id : ids) lines.push_back("insert t " + std::to_string(id) + "|" + secret);
  return lines;
}

Lines operator+(Lines first, const Lines& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Lsn wal_end(Sql& server) {
  if (server.holds("select pg_is_in_recovery()")) return Lsn::parse(server.value("select pg_last_wal_replay_lsn()"));
  // Only a commit that has written something flushes the WAL of other, open transactions.
  if (server.holds("select pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()")) {
    server.exec("set local synchronous_commit = on; create temporary table flush_wal() on commit drop");
  }
  return Lsn::parse(server.value("select pg_current_wal_flush_lsn()"));
}

}  // namespace test
}  // namespace spillway
