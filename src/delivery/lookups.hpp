#pragma once

#include <spdlog/logger.h>
#include <spillway/error.hpp>

#include "assembly/catalog.hpp"
#include "source/server.hpp"
#include "source/type_catalog.hpp"

namespace spillway::delivery {

/// Answers the assembler's questions from the server.
class Lookups final : public assembly::Catalog {
 public:
  Lookups(source::SideConnection& side, spdlog::logger& log) noexcept : side_(side), log_(log), types_(side) {}

  std::optional<std::vector<Xid>> rolled_back_among(std::span<const Xid> subxids) override {
    try {
      return source::aborted_among(side_, subxids);
    } catch (const Error& error) {
      log_.warn("cannot check a transaction's savepoints: {}", error.what());
      return std::nullopt;
    }
  }

  std::shared_ptr<const Relation> describe(const std::shared_ptr<const Relation>& relation, Lsn commit_lsn) override {
    return types_.describe(relation, commit_lsn);
  }

 private:
  source::SideConnection& side_;
  spdlog::logger& log_;
  source::TypeCatalog types_;
};

}  // namespace spillway::delivery
