// Prints the id of each new order. Connects as the PG* environment variables say.
#include <iostream>

#include <spillway/spillway.hpp>

int main() {
  spillway::Stream stream({.slot = "first_program", .publications = {"orders"}, .create_slot = true});
  stream.run([](spillway::Transaction& txn) {  // returning acknowledges; throwing does not
    for (const spillway::Change& change : txn) {
      if (change.op() == spillway::Op::insert) {
        std::cout << "order " << change.after()["id"].as<std::int64_t>() << std::endl;
      }
    }
  });
}
