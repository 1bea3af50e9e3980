#include "proptests/generate/generate.h"

#include <rapidcheck/Random.h>

#include "model/op_types.h"
#include "proptests/generate/chains.h"
#include "proptests/generate/limits.h"
#include "proptests/moves/parts.h"

namespace memspace {
namespace generating {

// Each op's file in proptests/moves/ defines its overload, so no header has to list them.
template <typename Body>
Move declared_move(Of<Body> body) {
  Move move_for(Of<Body>);
  return move_for(body);
}

const Move& move_of(OpKind kind) {
  static const auto moves = table_by_op([](auto body) { return declared_move(body); });
  return moves[index_of(kind)];
}

namespace {

// Making a topology and a backend costs about as much as a few cases.
constexpr std::uint64_t cases_a_topology = 32;
constexpr double repeated_without_its_queue = 1. / 3;

// An earlier op once more, perhaps after its source has changed, for whatever a backend remembers.
void add_repetition(ProgramBuilder& b) {
  if (b.size() == 0) return;
  const std::size_t back = b.dice.below(b.coin() ? 3 : b.size());
  Op op = b.op_at(b.size() - 1 - std::min(back, b.size() - 1));
  if (!move_of(op.kind()).repeatable) return;
  op.result.reset();
  op.fail = 0;
  const reference::Plan plan = b.machine().plan(op);
  if (plan.objection && plan.objection->kind != reference::Objection::Kind::race) {
    b.add(std::move(op));
    return;
  }
  if (plan.source() && b.is_small(*plan.source().array) && b.coin())
    overwrite(b, *plan.source().array);
  if (takes_a_queue(op.kind()) && b.chance(repeated_without_its_queue)) op.queue.reset();
  b.propose(std::move(op));
}

void add_random_moves(ProgramBuilder& b, bool limited) {
  const Profile& profile = b.profile;
  add_large_arrays(b, limited);
  add_sharded_upload(b);
  const std::size_t length = b.size() + profile.length;
  for (std::size_t tries = 3 * profile.length; tries > 0 && b.size() < length; --tries) {
    b.chance(profile.repeated) ? add_repetition(b) : move_of(draw_kind(b.dice, profile)).add(b);
  }
}

void choose_spellings(Program& program, const Capabilities& capabilities, Dice& dice) {
  for (Step& step : program.steps) {
    const std::vector<std::string>& names = capabilities.spellings(step.op.kind());
    if (!names.empty()) step.op.via = dice.pick(names);
  }
}

}  // namespace
}  // namespace generating

Program Generator::generate(std::uint64_t seed, std::uint64_t case_number) {
  using namespace generating;
  generating::Dice dice{rc::Random{{seed, case_number, 0, 0}}.next()};
  Profile profile = draw_profile(dice, machine_.topology(), supported_, max_elements_);
  const std::optional<std::uint64_t> place = place_among_chain_cases(case_number);
  const bool chains = place && make_a_case_of_chains(dice, supported_, max_elements_, profile);
  keep_to_limits(dice, machine_.capabilities(), profile);
  ProgramBuilder b{machine_, dice, profile};
  if (chains) {
    add_chains(b, supported_, seed, *place);
  } else {
    add_random_moves(b, max_elements_.has_value());
  }
  add_closing_moves(b);
  Program program = std::move(b).finish();
  choose_spellings(program, machine_.capabilities(), dice);
  return program;
}

std::uint64_t topology_seed(std::uint64_t seed, std::uint64_t case_number) {
  return rc::Random{{seed, case_number / generating::cases_a_topology, 1, 0}}.next();
}

}  // namespace memspace
