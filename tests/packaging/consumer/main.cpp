#include <cstdio>

#include <spillway/spillway.hpp>

int main() {
  const spillway::Stream stream({.slot = "linked", .publications = {"orders"}});
  std::puts(stream.stats().slot.c_str());
}
