// Cases that are planned around chains: runs of steps on one storage, through any of its names.
// Ops that are drawn one by one seldom stay on a storage for long enough.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "proptests/moves/move.h"

namespace memspace::generating {

inline constexpr std::uint64_t chains_a_case = 5;

// How many cases before this one are set aside for chains, if it is too.
std::optional<std::uint64_t> place_among_chain_cases(std::uint64_t case_number);

// The three steps that a chain is planned around, each a number below `kinds`. Any kinds^3 chains
// in a row have each triple once.
std::array<std::size_t, 3> planned_steps(std::uint64_t seed, std::uint64_t chain,
                                         std::size_t kinds);

// The whole body of a case, whose profile make_a_case_of_chains() has changed.
void add_chains(ProgramBuilder& b, const Supported& supported, std::uint64_t seed,
                std::uint64_t place);

}  // namespace memspace::generating
