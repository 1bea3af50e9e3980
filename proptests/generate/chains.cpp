// Which chains a case has.
#include "proptests/generate/chains.h"

#include <algorithm>
#include <numeric>

#include "proptests/generate/chain.h"
#include "topology/support/every.h"

namespace memspace::generating {
namespace {

// The cases of chains in each round, whose length is a prime, so that every job and shard gets its
// share. They cost several ordinary cases each, and bring less that is new as a campaign goes on.
constexpr std::uint64_t cases_a_round = 997, early_rounds = 5;
constexpr std::uint64_t early_chain_cases = 397, later_chain_cases = 101;
// Steps around the planned ones. The first give the storage more names.
constexpr std::array steps_before{0, 0, 1, 1, 2, 3}, steps_after{0, 2, 4, 7, 10, 14};
// A case scales each step's weight by one of these, so that some come again and again.
constexpr std::array emphases{0U, 1U, 1U, 1U, 5U};
constexpr double stray_move = 1. / 16, last_block_reused = 0.5;

// Steps to draw from, each as many times as its weight.
using Lots = std::vector<const Link*>;

std::vector<const Link*> links_of_case(const Profile& profile, const Supported::Range& range) {
  std::vector<const Link*> links;
  const auto offer = [&](const Link& link) {
    if (range.features[index_of(link.needs)] || link.needs == Feature::basic)
      links.push_back(&link);
  };
  for (const OpKind kind : every<OpKind>(op_kind_count)) {
    if (!profile.uses(kind)) continue;
    for (const Link& link : move_of(kind).links) offer(link);
  }
  for (const Link& link : Chain::own_links()) offer(link);
  return links;
}

}  // namespace

std::optional<std::uint64_t> place_among_chain_cases(std::uint64_t case_number) {
  const auto before = [](std::uint64_t number) {
    const std::uint64_t early = std::min(number, early_rounds * cases_a_round);
    return (early * early_chain_cases + (number - early) * later_chain_cases) / cases_a_round;
  };
  if (before(case_number + 1) == before(case_number)) return std::nullopt;
  return before(case_number);
}

std::array<std::size_t, 3> planned_steps(std::uint64_t seed, std::uint64_t chain,
                                         std::size_t kinds) {
  // A stride near the golden section spreads even a few chains over all the triples.
  const std::uint64_t triples = kinds * kinds * kinds;
  std::uint64_t stride = triples * 618 / 1000;
  while (std::gcd(stride, triples) != 1) ++stride;
  const std::uint64_t triple = (Dice{seed}.below(triples) + chain % triples * stride) % triples;
  return {triple / kinds / kinds, triple / kinds % kinds, triple % kinds};
}

void add_chains(ProgramBuilder& b, const Supported& supported, std::uint64_t seed,
                std::uint64_t place) {
  const Supported::Range& range = b.profile.explores ? supported.tried : supported.declared;
  const std::vector<const Link*> links = links_of_case(b.profile, range);
  Lots any, sharing;
  for (const Link* link : links) {
    any.insert(any.end(), std::size_t{link->weight} * b.dice.pick(emphases), link);
    if (link->shares) sharing.insert(sharing.end(), link->weight, link);
  }
  if (any.empty()) any = links;

  const Entry* reused = nullptr;
  for (std::uint64_t number = 0; number < chains_a_case; ++number) {
    Chain chain{b, any, range.features, reused};
    for (int left = b.dice.pick(steps_before); left > 0; --left)
      chain.add(*b.dice.pick(sharing.empty() || b.dice.one_in(3) ? any : sharing));
    for (const std::size_t kind : planned_steps(seed, place * chains_a_case + number, links.size()))
      chain.add(*links[kind]);
    for (int left = b.dice.pick(steps_after); left > 0; --left) {
      if (b.chance(stray_move)) move_of(draw_kind(b.dice, b.profile)).add(b);
      chain.add(*b.dice.pick(any));
    }
    reused = chain.end(b.chance(last_block_reused));
  }
}

}  // namespace memspace::generating
