#pragma once

#include <spdlog/fwd.h>

#include "assembly/catalog.hpp"
#include "model/visibility.hpp"
#include "source/type_catalog.hpp"

namespace spillway::delivery {

/// Answers the assembler's questions from the server.
class Lookups final : public assembly::Catalog {
 public:
  Lookups(source::SideConnection& side, source::Waiter& waiter, spdlog::logger& log) noexcept
      : side_(side), waiter_(waiter), log_(log), types_(side) {}

  std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid> subxids) override;
  bool await_visibility(Xid xid) override;

  std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn commit_lsn) override {
    return types_.describe(relation, commit_lsn);
  }

 private:
  source::SideConnection& side_;
  source::Waiter& waiter_;
  spdlog::logger& log_;
  source::TypeCatalog types_;
  std::optional<Visibility> seen_;
  bool has_waited_in_vain_ = false;
};

}  // namespace spillway::delivery
