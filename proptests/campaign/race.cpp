#include "proptests/campaign/race.h"

#include <algorithm>
#include <set>

#include "proptests/campaign/stalls.h"

namespace memspace::campaigning {
namespace {

// Each candidate costs a stall. The saved program has a long one, for a busier machine.
constexpr double shortest_stall_to_shrink_with = 0.004, shortest_stall_to_save = 0.05;
// A program that has lost what made its stall work may still lose a few times by chance.
constexpr int losses_to_take = 2, losses_to_keep = 12;
// Times are rounded in a program's text.
constexpr double nearly = 0.99;

// Whether anything is looked at after a hazard. Most candidates that cannot fail cost no stall.
bool can_show_a_race(const Program& program) {
  using reference::Action;
  const auto last =
      std::find_if(program.steps.rbegin(), program.steps.rend(), [](const Step& step) {
        const Action action = spec_of(step.op.kind()).action;
        return action == Action::show_values || action == Action::show_bytes ||
               action == Action::show_usage;
      });
  return std::ranges::any_of(
      hazards_of(program, Capabilities::all(latest_level())),
      [&](const Hazard& hazard) { return hazard.at < program.steps.rend() - last; });
}

}  // namespace

Race::Race(Worker& worker, double op_timeout, ShrinkRequest request)
    : worker_{worker},
      op_timeout_{op_timeout},
      request_{std::move(request)},
      symptom_{.step = request_.blamed, .seen_at = request_.seen_at} {}

// Tracing takes a dozen runs, each with its stall, so it waits until the program is short.
bool Race::is_lost(const Program& program, int times) {
  const auto failures = [&](bool serially) {
    return worker_.run(program, {.op_timeout = op_timeout_, .serially = serially, .untraced = true})
        .failures;
  };
  std::optional<std::vector<CaseFailure>> anyway;
  const auto is_a_race = [&](const CaseFailure& failure) {
    if (!anyway) anyway = failures(true);
    return !failure.fatal() &&
           std::ranges::count(*anyway, failure.seen_at, &CaseFailure::seen_at) == 0;
  };
  for (int time = 0; time < times; ++time) {
    const std::vector<CaseFailure> seen = failures(false);
    const auto found = std::ranges::find_if(seen, is_a_race);
    if (found == seen.end()) return false;
    symptom_ = *found;
  }
  return true;
}

// Stalls that end at a sync cost no time, so a program that has them is first cut down as it is.
Program Race::shortened(const Program& program) {
  const CaseFailure first = symptom_;
  if (!has_gates(program) || !is_lost(program, losses_to_take)) return program;
  std::vector taken{program};
  shrink_from(program, 0, losses_to_take, taken);
  while (taken.size() > 1 && !is_lost(taken.back(), losses_to_keep)) taken.pop_back();
  if (is_lost(taken.back(), 1)) return taken.back();
  symptom_ = first;
  return program;
}

// Its own stalls are made longer, or else each of its hazards is stalled in turn: first those of
// the op that is blamed, and then from the last.
std::optional<Program> Race::steadied(Program program) {
  program.steps.resize(std::min<std::size_t>(program.steps.size(), symptom_.seen_at + 1));
  const double inserted = nearly * worker_.stall_seconds();
  const double longer = std::max(2 * worker_.stall_seconds(), shortest_stall_to_shrink_with);
  const StepIndex blamed = symptom_.step;
  Program candidate = program;
  set_stalls(candidate, inserted, longer);
  if (longest_stall(candidate) >= longer && is_lost(candidate, losses_to_keep)) return candidate;

  Program plain = program;
  set_stalls(plain, inserted, 0);
  std::vector<Hazard> hazards = hazards_of(plain, Capabilities::all(latest_level()));
  std::stable_partition(hazards.begin(), hazards.end(), [&](const Hazard& hazard) {
    return hazard.at != blamed && hazard.late != blamed;
  });
  std::set<std::pair<StepIndex, std::optional<StepIndex>>> tried;  // the stall, and the relay
  for (; !hazards.empty() && !request_.out_of_time(); hazards.pop_back()) {
    const Hazard& hazard = hazards.back();
    for (const bool relayed : {false, true}) {
      if (relayed && !can_be_relayed(plain, hazard)) continue;
      if (!tried.emplace(hazard.late, relayed ? std::optional{hazard.at} : std::nullopt).second)
        continue;
      candidate = plain;
      stall(candidate, hazard, longer, relayed);
      if (is_lost(candidate, losses_to_keep)) return candidate;
    }
  }
  // What races may be slow by itself, as a large copy is.
  return is_lost(program, losses_to_keep) ? std::optional{program} : std::nullopt;
}

// From a program that has just lost. Each one that is taken is noted.
void Race::shrink_from(const Program& start, double least_stall, int losses,
                       std::vector<Program>& taken) {
  ShrinkRequest request = request_;
  request.blamed = symptom_.step;
  request.seen_at = symptom_.seen_at;
  request.witness = symptom_.witness;
  request.still_fails = [&](const Program& candidate) {
    const bool keeps_a_stall =
        has_gates(start) ? has_gates(candidate) : longest_stall(candidate) >= nearly * least_stall;
    if (!keeps_a_stall || !can_show_a_race(candidate) || !is_lost(candidate, losses)) return false;
    taken.push_back(candidate);
    return true;
  };
  shrink(start, request);
}

// Short stalls make shrinking quick, but a busy machine outlasts them now and then. So longer ones
// follow, on what is by then a short program.
std::optional<Program> Race::shrunk(const Program& program) {
  const std::optional<Program> steady = steadied(shortened(program));
  if (!steady) return std::nullopt;
  const double longest = std::max(longest_stall(*steady), 4 * shortest_stall_to_shrink_with);
  std::vector taken{*steady};
  int losses = losses_to_take, rounds = 0;
  for (double seconds = shortest_stall_to_shrink_with; seconds < 4 * longest && rounds < 2;
       seconds *= 4) {
    Program start = taken.back();
    set_stalls(start, nearly * shortest_stall_to_shrink_with, std::min(seconds, longest));
    if (request_.out_of_time() || !is_lost(start, losses_to_take)) continue;
    shrink_from(start, std::min(longest_stall(start), seconds), losses, taken);
    ++rounds;
    for (; taken.size() > 1; taken.pop_back()) {
      set_stalls(taken.back(), nearly * shortest_stall_to_shrink_with, longest);
      if (is_lost(taken.back(), losses_to_keep)) break;
      losses = losses_to_keep;
    }
  }
  set_stalls(taken.back(), nearly * shortest_stall_to_shrink_with,
             std::max(longest, shortest_stall_to_save));
  return taken.back();
}

}  // namespace memspace::campaigning
