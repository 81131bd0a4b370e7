#pragma once

// What the tests of a stream against a real server share.

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include <gtest/gtest.h>
#include <spillway/error.hpp>
#include <spillway/slot.hpp>
#include <spillway/stream.hpp>

#include "integration/recorder.hpp"
#include "support/database.hpp"

/// A test that exists only where the server has at least this major version.
#define TEST_SINCE(version, suite, name)                                                         \
  void suite##name();              /* NOLINT(readability-identifier-naming) */                   \
  const bool suite##name##Exists = /* NOLINT(readability-identifier-naming) */                   \
      ::spillway::test::register_since(version, #suite, #name, __FILE__, __LINE__, suite##name); \
  void suite##name()

namespace spillway {

void PrintTo(ErrorCode code, std::ostream* out);
void PrintTo(StreamState state, std::ostream* out);

namespace test {

using namespace std::chrono_literals;

bool register_since(int version, const char* suite, const char* name, const char* file, int line, void (*body)());

/// Put this into row values and passwords. A test fails if it turns up in a captured log or error.
inline const std::string secret = "hush";

[[nodiscard]] testing::AssertionResult contains(std::string_view text, std::string_view part);

/// Whether the error has this code, and its message this part of the cause or remedy.
[[nodiscard]] testing::AssertionResult is_error(const Error& error, ErrorCode code, std::string_view part = {});

/// The `Error` that `action` throws. Anything else fails the test.
[[nodiscard]] Error error_of(const std::function<void()>& action);

/// All that a stream logs, at every level. It is printed if the test fails.
class LogCapture {
 public:
  LogCapture();
  ~LogCapture();

  [[nodiscard]] const std::shared_ptr<spdlog::logger>& logger() const noexcept { return logger_; }
  [[nodiscard]] std::string text() const;
  /// Waits for it.
  [[nodiscard]] bool shows(std::string_view part) const;

 private:
  struct Store;
  std::shared_ptr<Store> store_;
  std::shared_ptr<spdlog::logger> logger_;
};

/// A stream that runs on a thread of its own. An exception that the test never asks for fails it.
class Background {
 public:
  Background(const Options& options, Sink& sink);
  ~Background();

  Stream* operator->() noexcept { return &stream_; }

  /// These wait, and are false if the run ends first.
  [[nodiscard]] bool reaches(StreamState state);
  [[nodiscard]] bool catches_up(Sql& source);

  [[nodiscard]] bool is_running() const noexcept { return running_; }
  /// Waits for the run to end by itself, and throws what it threw.
  void join();
  void stop();
  [[nodiscard]] Error halt() {
    return error_of([this] { join(); });
  }

 private:
  Stream stream_;
  std::exception_ptr failure_;
  std::atomic<bool> running_ = true;
  std::thread thread_;
};

/// A database with a table `t(id int primary key, v text)` and a publication `p` for all tables, options that stream
/// them through slot `s`, and a sink.
struct Scene {
  enum class Slot : bool { missing, created };

  explicit Scene(Cluster& cluster = Cluster::shared(), Slot slot = Slot::created,
                 const std::string& database_options = {});

  /// Runs a stream up to the present, and gives what is new in the sink.
  Lines drain();
  /// The error with which that ends instead.
  [[nodiscard]] Error refusal();
  [[nodiscard]] Background start() { return {options, sink}; }

  /// Commits the row `id|hush`, which the sink shows as `inserted(id)`.
  void insert(int id);
  /// A setting for later connections to the database.
  void set(const std::string& name, const std::string& value);
  /// Has the server stream open transactions from 64 kB on.
  void stream_eagerly() { set("logical_decoding_work_mem", "64kB"); }
  /// The slot's `confirmed_flush_lsn`.
  [[nodiscard]] Lsn acknowledged() const;

  Database db;
  TempDir spill_dir;
  LogCapture log;
  Options options;
  Recorder sink;
  Stats stats;  ///< Of the last `drain` or `refusal`.
};

/// SQL that inserts rows into `t`, each with a value of 100 bytes that holds the secret.
[[nodiscard]] std::string fill(int first, int last);
/// The lines for them.
[[nodiscard]] Lines filled(int first, int last);
/// The lines for `Scene::insert` of each.
[[nodiscard]] Lines inserted(std::initializer_list<int> ids);
[[nodiscard]] Lines operator+(Lines first, const Lines& second);

/// The end of the server's WAL, all of which can be decoded once this returns.
[[nodiscard]] Lsn wal_end(Sql& server);

}  // namespace test
}  // namespace spillway
