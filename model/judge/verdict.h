// What the judge concludes about one run of one program.
#pragma once

#include <memspace/op.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/judge/script.h"
#include "model/judge/sketch.h"
#include "model/reference/order.h"
#include "model/rules.h"

namespace memspace {

using reference::StepIndex;

// What tells one bug from another: the rule, and the kind of op that broke it.
struct Cause {
  enum class From : std::uint8_t { nothing, host, buffer, descriptor };
  enum class Span : std::uint8_t { nowhere, same_space, cross_space, sharded };
  // When the backend failed. The fields that describe an op mean something only during one.
  enum class Phase : std::uint8_t { op, reset, start, exit };

  Rule rule{};
  OpKind op{};
  std::optional<Mode> mode;
  From from{};
  Span span{};
  Phase phase{};

  bool operator==(const Cause&) const = default;
};

// The rule's id, then words such as "put mode=copy from=buffer same-space", or "reset".
std::string to_string(const Cause& cause);
// The words that may follow the rule's id.
std::vector<std::string> cause_words();
// For a crash or a hang in what `during` describes.
Cause fatal_cause(Cause during);

// A wrong value or count shows some time after the op that caused it, which diagnose() looks for.
// `probe` is the refusal of a sync or a usage that the runner added.
enum class Evidence : std::uint8_t { direct, values, usage, refusal, fatal, probe };

namespace judging {
// How the message starts, before the backend's own words.
inline constexpr const char* refused_though_valid = "a valid request was refused: ";
}  // namespace judging

struct Failure {
  Cause cause;
  StepIndex step = 0;     // that is blamed
  StepIndex seen_at = 0;  // where it showed
  std::string message;
  Evidence evidence = Evidence::direct;
  std::optional<Name> witness;  // an array that shows the wrong state
  Claim claim;
};

// What became of one step.
struct Fate {
  enum class Kind : std::uint8_t { skipped, refused, done };
  Kind kind = Kind::skipped;
  // It was done, or refused where a rule or the program calls for a refusal.
  bool put_to_the_test = false;
  Cause cause;       // of a wrong value, were this step to blame for one
  std::string note;  // with RunOptions::keep_notes: why it was not done, or what it chose or saw
  std::string via;   // the spelling that the backend used
  std::optional<Type> type;
  Features features;  // with the layouts that the backend chose
};

struct Verdict {
  std::vector<Failure> failures;
  std::vector<Fate> fates;  // by step
  // The first step that no backend may be asked to do, such as one that races. It is skipped.
  struct Mistake {
    StepIndex step = 0;
    std::string why;
    std::optional<StepIndex> other_step;
  };
  std::optional<Mistake> mistake;
  std::vector<reference::Reliance> reliances;  // only if there are failures
};

// The kinds of chain, of steps on one storage, that are counted. The last three have three steps.
enum class Situation : std::uint8_t {
  two_steps,
  three_steps,
  four_steps,
  behind_a_stall,
  after_a_refusal,
  after_the_last_free,
};
inline constexpr std::size_t situation_count = 6;
using Situations = std::array<Sketch, situation_count>;

// How often each thing was really put to the test. Plain data, so that processes can share it.
struct Coverage {
  static constexpr std::size_t space_kinds = 4;

  std::uint64_t cases = 0;
  std::uint64_t sharded_cases = 0;  // in which an op with a sharded array was done
  std::uint64_t ops = 0;
  std::array<std::uint64_t, rule_count> rules{};  // that were seen to hold
  std::uint64_t comparisons =
      0;                   // of values and with expectations, whether or not they test a rule
  Details shown, omitted;  // by the description of some buffer
  // Transfers whose values were then checked: [kind of source * space_kinds + kind of target].
  std::array<std::uint64_t, space_kinds * space_kinds> transfers{};
  Situations situations{};

  Coverage& operator+=(const Coverage& other);
  // Merely not crashing is no check.
  bool checked_anything() const;
  bool checked_a_copy() const;
};

}  // namespace memspace
