// What the specification says of one request, before anything has been done about it.
#pragma once

#include <memspace/capabilities.h>
#include <memspace/op.h>

#include <cstdint>
#include <optional>

#include "model/reference/ledger.h"
#include "model/reference/region.h"
#include "model/values.h"

namespace memspace::reference {

class Contents;

// Why a request cannot simply be carried out.
struct Objection {
  enum class Kind : std::uint8_t {
    invalid,    // the backend must refuse it
    undefined,  // the program is wrong, and no backend should see it
    race,       // likewise: it conflicts with the pending op at `other_step`
    unbound,    // it uses the result of an op that did not happen
  };
  Kind kind = Kind::invalid;
  const char* why = "";
  Feature refusal = Feature::basic;  // what a backend declares, to be sent such a request
  std::optional<StepIndex> other_step;
};

inline Objection invalid(Feature refusal, const char* why) {
  return {Objection::Kind::invalid, why, refusal};
}
inline Objection undefined(const char* why) { return {Objection::Kind::undefined, why}; }
inline Objection overflow() {
  return invalid(Feature::refuse_overflow, "its size does not fit in 63 bits");
}

// How a result's storage relates to its source's.
enum class Sharing : std::uint8_t {
  fresh,
  shared,
  taken,  // a donation took the source's storage over
};

// The array or descriptor that an op makes.
struct Result {
  Shape shape;  // if the layout is open, with the one that the model would give new storage
  SpaceId space{};
  bool layout_open = false;
  Role role = Role::buffer;
  bool keeps_order = false;  // an open layout has the source's dimension order and element size
  bool may_be_fresh = true;
  bool may_share = false;
  bool may_take = false;
  std::int64_t offset = 0;        // if shared: in bytes, from the source's first element to its own
  std::uint32_t skew = 0;         // of new storage, from an aligned address
  bool has_first_values = false;  // which come with the request
  Features traits;                // that it has beyond those of its shape
};

// One buffer of what an op with sharded arrays makes: a shard, or all of a result that has none.
struct Part {
  DeviceId device{};  // of a shard
  Window window;
  Shape shape;  // as in Result
  SpaceId space{};
};

// What kind of thing an op does. The rules go by this, and not by the op's name.
enum class Action : std::uint8_t {
  create,    // makes an array from nothing
  transfer,  // gives an array the values of another, by copying or sharing
  fill,
  compute,
  view,
  borrow,    // makes a buffer over memory that it does not hold
  lend,      // makes a descriptor
  drop,      // gives up a name
  schedule,  // makes, occupies or waits for a queue
  signal,    // records an event, or has a queue wait for one
  show_values,
  show_bytes,
  show_description,
  show_usage,
  group,  // opens or closes a compiled group
};

using Regions = boost::container::small_vector<Region, 2>;
inline const Region no_region;

struct Plan {
  Action action{};
  std::optional<Mode> mode;  // for an op that can be asked to share or to consume its source
  std::optional<Objection> objection;
  bool may_refuse = false;  // it is valid, yet a refusal is right too
  Features features;
  std::optional<Type> type;

  Regions sources;   // what it reads, shares or describes; a result is like the first
  Regions targets;   // what it writes, in arrays that exist
  Region positions;  // the array that says which elements of a source or target it takes
  boost::container::small_vector<Result, 1> results;
  std::vector<Part> parts;         // of the result, which then speaks of sharing for none of them
  const Entry* dropped = nullptr;  // the name that it frees or consumes
  bool reads = false;
  bool reads_at_once = false;  // though queued, it reads the first source before it returns
  Dims patch_start;            // where the second source goes in the result, once clamped
  bool in_place = false;       // its result takes the name of the source, which it drops
  bool detaches = false;       // it then leaves the other holders of the source as they were
  Inexact inexact;             // if it converts
  Dims read_order;             // in which it shows values; empty means row-major

  // A queue, or else the caller, waits for a queue or an event, or else for everything.
  struct Wait {
    std::optional<Name> queue, awaited;
  };
  std::optional<Wait> wait;
  // By an ordering that the backend declares, it follows the pending ops that conflict with its
  // write or, if it has none, with a read of its source.
  bool follows_pending_work = false;
  double busy_seconds = 0;
  boost::container::small_vector<const Entry*, 1> held;  // kept alive meanwhile, and not touched

  // The first of each list; with none, a region that is false, or null.
  const Region& source() const { return sources.empty() ? no_region : sources.front(); }
  const Region& target() const { return targets.empty() ? no_region : targets.front(); }
  const Result* result() const { return results.empty() ? nullptr : &results.front(); }
};

// What a backend did where the plan leaves it a choice.
struct Choice {
  const Shape* shape = nullptr;
  Sharing sharing = Sharing::fresh;
  std::optional<std::uint64_t> address;
  bool source_kept = false;
  // For a plan with parts: what Machine::bind_part has made of each. Without them, the model's own.
  std::vector<Shard> parts{};
};

// The model's own choice: it shares whatever it may.
Choice most_sharing(const Plan& plan);

// The plan for an op, as far as placement and lifetime decide it. Machine::plan adds the rest.
// Without contents, a mask is taken to be all true, and indices to count up from 0.
Plan plan_placement(const Op& op, const Ledger& ledger, const Topology& topology,
                    const Capabilities& capabilities, const Contents* contents = nullptr);

}  // namespace memspace::reference
