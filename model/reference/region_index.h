// Finds, among many regions of one storage, the few that may share a byte with another.
#pragma once

#include <memory>
#include <vector>

#include "model/reference/region.h"

namespace memspace::reference {

class RegionIndex {
 public:
  // It works best for regions whose rows are as far apart as those of `typical`.
  explicit RegionIndex(const Region& typical);
  ~RegionIndex();

  void insert(const Region& region, std::int32_t id);
  void erase(const Region& region, std::int32_t id);
  // The ids of all that share a byte with it, and perhaps of some others.
  std::vector<std::int32_t> near(const Region& region) const;

 private:
  struct Tree;
  std::uint64_t pitch_ = INT64_MAX;  // in bytes
  std::unique_ptr<Tree> tree_;
};

}  // namespace memspace::reference
