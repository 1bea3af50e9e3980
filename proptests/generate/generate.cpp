#include "proptests/generate/generate.h"

#include <rapidcheck/Random.h>

#include <numeric>

#include "proptests/generate/limits.h"
#include "proptests/generate/moves.h"

namespace memspace {
namespace generating {
namespace {

// Making a topology and a backend costs about as much as a few cases.
constexpr std::uint64_t cases_a_topology = 32;

OpKind draw_kind(Dice& dice, const Profile& profile) {
  unsigned roll = dice.below(std::accumulate(profile.weights.begin(), profile.weights.end(), 0U));
  std::size_t kind = 0;
  for (; roll >= profile.weights[kind]; ++kind) roll -= profile.weights[kind];
  return static_cast<OpKind>(kind);
}

}  // namespace
}  // namespace generating

struct Generator::State {
  reference::Machine machine;
  generating::Repertoire repertoire;
  std::optional<std::int64_t> max_elements;
};

Generator::Generator(const Topology& topology, const Capabilities& capabilities,
                     std::optional<std::int64_t> max_elements)
    : state_{new State{
          {topology, capabilities}, generating::Repertoire{capabilities}, max_elements}} {}

Generator::~Generator() = default;

Program Generator::generate(std::uint64_t seed, std::uint64_t case_number) {
  using namespace generating;
  generating::Dice dice{rc::Random{{seed, case_number, 0, 0}}.next()};
  const Profile profile =
      draw_profile(dice, state_->machine.topology(), state_->repertoire, state_->max_elements);
  Draft draft{state_->machine, dice, profile};
  if (profile.uses(Feature::huge)) add_huge_array(draft);
  if (!state_->max_elements &&
      state_->machine.capabilities().declares(OpKind::alloc, Feature::huge) && dice.one_in(12)) {
    add_round_array(draft);
  }
  const std::size_t length = draft.size() + profile.length;
  for (std::size_t tries = 3 * profile.length; tries > 0 && draft.size() < length; --tries) {
    if (dice.percent(profile.repeated_percent)) {
      add_repetition(draft);
    } else {
      add_move(draft, draw_kind(dice, profile));
    }
  }
  add_closing_moves(draft);
  return std::move(draft).finish();
}

std::uint64_t topology_seed(std::uint64_t seed, std::uint64_t case_number) {
  return rc::Random{{seed, case_number / generating::cases_a_topology, 1, 0}}.next();
}

}  // namespace memspace
