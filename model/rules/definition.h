// What a rule is made of. The judge compares one aspect of an op's outcome at a time with the
// model; the rules say whose business each comparison is, and when it could have gone wrong.
#pragma once

#include <memspace/capabilities.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "model/reference/plan.h"
#include "model/reference/traits.h"
#include "model/rules.h"

namespace memspace::judging {

using reference::Action;
using reference::has;

// What the judge compares.
enum class Aspect : std::uint8_t {
  survival,     // the op returns, and the backend can go on
  acceptance,   // a valid request is carried out
  refusal,      // an invalid one is not
  dead_name,    // the name that the op dropped is refused from then on
  consumption,  // a donation takes its source's name, and leaves its pending users alone
  cleanup,      // after a refusal, values and usage are as before
  capacity,     // a space runs out when it is full, and not before
  usage,        // the bytes in use after the op
  space,        // the result's space and alignment
  devices,      // the devices that the result belongs to
  tiling,       // which devices hold its shards, and where each starts
  shape,        // its type, its extents, and the layout that it has to have
  layout,       // its reported layout against its bytes
  kept_order,   // the layout that it takes from its source
  sharing,      // whether it has its source's storage
  values,       // the elements that the op wrote or selected
  readback,     // the size and order of what a read returns
  bounds,       // the other elements of the storage that the op wrote
  bystanders,   // the elements of storage that the op had no business with
  lifetime,     // storage outlives the dropped name while something else holds it
  release,      // a release is reported once, and when it is due
  queue_order,
  event_order,
  implicit_order,
  host_reuse,  // a queued op is done with its host array when it says so
};
inline constexpr std::size_t aspect_count = index_of(Aspect::host_reuse) + 1;

// What the rules may ask about an op.
struct Facts {
  Action action{};
  std::optional<Mode> mode;
  Features features;
  std::optional<Feature> invalid;  // the kind of refusal that it calls for
  const Space* from = nullptr;     // of its source
  const Space* to = nullptr;       // of its result
  bool makes_buffer = false;
  bool idle_strides = false;   // a dense operand has strides, and an axis of length 1
  bool respelled = false;      // it copies whole arrays of one color whose layouts read differently
  Details shown;               // what the backend said of its result
  bool sharing_shown = false;  // sharing its source's storage, or not, would be noticed
};

using Condition = bool (*)(const Facts& op);
inline bool always(const Facts& /*op*/) { return true; }
inline bool never(const Facts& /*op*/) { return false; }
inline bool has_elements(const Facts& op) { return !has(op.features, Feature::empty); }
inline bool shows_sharing(const Facts& op) { return op.sharing_shown; }
template <Feature feature>
inline constexpr Condition with = [](const Facts& op) { return has(op.features, feature); };
template <Action action>
inline constexpr Condition does = [](const Facts& op) { return op.action == action; };
template <Mode mode>
inline constexpr Condition in_mode = [](const Facts& op) { return op.mode == mode; };
template <Feature refusal>
inline constexpr Condition calls_for = [](const Facts& op) { return op.invalid == refusal; };
// For every op that no other rule's check applies to.
inline constexpr Condition otherwise = nullptr;

enum class Answer : std::uint8_t { held, broken, unobservable };

struct Check {
  Aspect aspect{};
  Condition applies = otherwise;
  // Whether a match proves anything: a backend that broke the rule would not have matched.
  Condition observable = has_elements;

  Answer answer(const Facts& op, bool matched) const {
    return !matched ? Answer::broken : observable(op) ? Answer::held : Answer::unobservable;
  }
};

// Without it, a rule cannot be observed.
struct Need {
  std::string lack;  // completes "never exercised, because"
  std::function<bool(const Setting&)> met;
};
// A feature of any op, an op, or a feature of one op.
struct Capability {
  Capability(Feature wanted, std::optional<OpKind> of = {}) : feature{wanted}, op{of} {}
  Capability(OpKind wanted) : op{wanted} {}
  bool declared_by(const Capabilities& capabilities) const;

  Feature feature = Feature::basic;
  std::optional<OpKind> op;
};
Need one_of(const std::vector<Capability>& capabilities, std::string lack = "");
Need topology_with(bool (*trait)(const Topology&), const std::string& lack);
Need reported(Detail detail);
// Whether the backend declares any op that writes a buffer that exists.
bool writes_buffers(const Capabilities& capabilities);

// How a rule stands to the others.
struct Standing {
  enum class Family : std::uint8_t {
    plain,
    circumstance,  // it is blamed for a trait of the op, which may be no part of the bug
    ordering,      // it is blamed for a symptom that goes away when queues are drained
  };
  int precedence = 0;  // where the checks of several apply, the highest is blamed
  Family family = Family::plain;
  std::optional<Emulated> rests_on;
};

struct Definition {
  template <std::size_t count>
  Definition(std::string_view its_id, std::string_view its_promise, std::vector<Need> its_needs,
             const Check (&its_checks)[count], Standing its_standing = {})
      : id{its_id},
        promise{its_promise},
        needs{std::move(its_needs)},
        checks{its_checks, its_checks + count},
        standing{its_standing} {}

  std::string_view id, promise;
  std::vector<Need> needs;
  std::vector<Check> checks;
  Standing standing;
};

// Each rule has one, in the file named after its area. Without it, memspace does not link.
template <Rule rule>
Definition define();

// The rule to blame if the aspect of the op is wrong, and those that have held if it is right.
Rule rule_broken(Aspect aspect, const Facts& op = {});
Rules rules_held(Aspect aspect, const Facts& op = {});

}  // namespace memspace::judging
