// Which elements each shard holds, and where the storage of a new one may come from.
#pragma once

#include <utility>
#include <vector>

#include "model/reference/plan.h"

namespace memspace::reference {

// What two windows of one array have in common, if anything.
std::optional<Window> intersection(const Window& a, const Window& b);
// The shards of an array; one that is not sharded is its own only shard.
std::vector<Shard> shards_of(const Entry& array);
// The elements of a region of a sharded array that lie in one shard, and the place of each in the
// region's row-major order.
std::pair<Region, std::vector<std::int64_t>> overlap_of(const Region& region, const Shard& shard);

// One way in which a part of a result may get its storage.
struct Way {
  Shape shape;
  Sharing sharing = Sharing::fresh;
  const Entry* source = nullptr;  // unless it is fresh
  std::int64_t offset = 0;        // as in Result
};

// Those in which it shares what the op reads, were the mode to allow that.
std::vector<Way> ways_to_share(const Plan& plan, const Part& part,
                               const Capabilities& capabilities);
// All that the rules allow for the first part that `choice` lacks. The model takes the first.
std::vector<Way> ways_to_make(const Plan& plan, const Choice& choice, const Ledger& ledger,
                              const Capabilities& capabilities);
// The plan of an op that would make only that part, in that way or anew.
Plan plan_of_part(const Plan& plan, const Part& part, const Way& way);

// Whether anything but the array's own shards holds the storage of this one.
bool has_other_holders(const Entry& array, const Entry& shard, const Ledger& ledger);

}  // namespace memspace::reference
