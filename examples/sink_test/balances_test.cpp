// A sink's unit test, with no server. Link it with spillway::testing and GoogleTest.

#include "balances.hpp"

#include <gtest/gtest.h>
#include <spillway/testing.hpp>

namespace {

using spillway::TypeId;
using spillway::testing::Script;

class BalancesTest : public testing::Test {
 protected:
  BalancesTest() {
    server.commit(Script().insert(payments, {1, "ann", "10.00"}).insert(payments, {2, "bob", "0.05"}));
    server.commit(Script().insert(payments, {3, "ann", "-2.50"}).spill());
  }

  const spillway::testing::Table payments{{
      .name = "payments",
      .columns = {{"id", TypeId::int8}, {"account", TypeId::text}, {"amount", TypeId::numeric}},
      .key = {"id"},
  }};
  const std::map<std::string, std::int64_t> counted_once{{"ann", 750}, {"bob", 5}};
  spillway::testing::ScriptedServer server;
  Store store;
  Balances sink{store};
};

TEST_F(BalancesTest, CountsEachPaymentOnceAcrossCrashes) {
  server.crash_before_flush(sink);
  EXPECT_TRUE(store.cents.empty());

  server.crash_after_flush(sink);
  Balances restarted(store);
  server.run(restarted);
  EXPECT_EQ(store.cents, counted_once);
}

TEST_F(BalancesTest, CatchesUpAfterAnOutage) {
  server.run(sink);
  server.commit(Script().insert(payments, {4, "bob", "1"}));
  store.available = false;
  EXPECT_THROW(server.run(sink), spillway::RetryLater);

  store.available = true;
  server.run(sink);
  EXPECT_EQ(store.cents.at("bob"), 105);
}

TEST_F(BalancesTest, KeepsNothingOfAFailedRun) {
  server.damage_next_spill();
  EXPECT_THROW(server.run(sink), spillway::Error);
  server.run(sink);
  EXPECT_EQ(store.cents, counted_once);
}

}  // namespace
