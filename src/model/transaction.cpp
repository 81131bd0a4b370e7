#include <spillway/transaction.hpp>

#include <utility>

#include <spillway/error.hpp>

namespace spillway {

Transaction::Iterator Transaction::begin() {
  if (std::exchange(begun_, true)) {
    throw Error(ErrorCode::invalid_use, "a transaction can be iterated once; keep changes for later with to_owned()");
  }
  return Iterator(*this);
}

}  // namespace spillway
