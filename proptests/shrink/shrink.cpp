#include "proptests/shrink/shrink.h"

#include <rapidcheck/Shrinkable.h>
#include <rapidcheck/seq/Transform.h>
#include <rapidcheck/shrinkable/Create.h>
#include <rapidcheck/shrinkable/Operations.h>

#include <unordered_set>

#include "model/text/text.h"
#include "proptests/shrink/edits.h"
#include "topology/random.h"

namespace memspace {
namespace shrinking {
namespace {

using Proposer = void (*)(const Program&, Edits&);

// Only a program that is less by this measure is tried, so shrinking ends.
using Measure = std::tuple<std::size_t, std::size_t, std::string>;
Measure measure(const Program& program) {
  std::string text = to_text(program, "-");
  return {program.steps.size(), text.size(), std::move(text)};
}

// Guesses from where the failure showed. On a slow backend there may be time for little else.
Edits first_guesses(const Program& program, const ShrinkRequest& request) {
  const std::size_t count = program.steps.size();
  const auto only = [=](std::size_t prefix, std::initializer_list<std::size_t> steps) {
    std::vector<bool> kept(count);
    std::fill_n(kept.begin(), prefix, true);
    for (const std::size_t step : steps) kept[step] = true;
    return kept;
  };
  const std::size_t blamed = request.blamed;
  Edits edits;
  for (const std::size_t prefix : {std::size_t{0}, blamed}) {
    edits.emplace_back(
        [kept = only(prefix, {blamed, request.seen_at})](Program& p) { keep_steps(p, kept); });
    if (!request.witness) continue;
    const Name witness = *program.steps[*request.witness].op.result;
    edits.emplace_back([=, kept = only(prefix, {blamed, *request.witness})](Program& p) {
      keep_steps(p, kept);
      p.steps.push_back({sync_of_everything()});
      p.steps.push_back({read_of(witness)});
    });
  }
  edits.emplace_back([kept = only(request.seen_at + 1, {})](Program& p) { keep_steps(p, kept); });
  return edits;
}

rc::Seq<Program> edited(const Program& program, Edits edits) {
  return rc::seq::map(rc::seq::fromContainer(std::move(edits)), [program](const Edit& edit) {
    Program candidate = program;
    edit(candidate);
    refit_values(candidate);
    return candidate;
  });
}

class Shrinker {
 public:
  Shrinker(const Program& program, const ShrinkRequest& request)
      : request_{request},
        best_{program},
        least_{measure(program)},
        sound_{survey(program).sound} {}

  Program run() {
    for (const Edit& guess : first_guesses(best_, request_)) {
      Program candidate = best_;
      guess(candidate);
      if (!improves(candidate)) continue;
      best_ = candidate;
      break;
    }
    descend(add_deletions);
    descend(add_structural_edits);
    while (descend(add_detail_edits) && descend(add_structural_edits)) {
    }
    if (request_.prefer_first_places) descend(add_first_place_edits);
    while (request_.shrink_topology && simplify_topology()) {
    }
    return best_;
  }

 private:
  bool improves(const Program& candidate) {
    if (candidate.steps.empty() || request_.out_of_time()) return false;
    Measure size = measure(candidate);
    if (size >= least_ || !tried_.insert(std::get<2>(size)).second) return false;
    const bool sound = survey(candidate).sound;
    if ((sound_ && !sound) || !request_.still_fails(candidate)) return false;
    least_ = std::move(size);
    sound_ = sound;
    return true;
  }

  // Takes the first edit that helps, again and again. Returns whether any did.
  bool descend(Proposer propose) {
    const auto candidates = [this, propose](const Program& program) {
      Edits edits;
      if (!request_.out_of_time()) propose(program, edits);
      return edited(program, std::move(edits));
    };
    auto [program, steps] = rc::shrinkable::findLocalMin(
        rc::shrinkable::shrinkRecur(best_, candidates),
        [this](const Program& candidate) { return improves(candidate); });
    best_ = std::move(program);
    return steps > 0;
  }

  bool simplify_topology() {
    for (const Topology& topology : simpler_topologies(best_.topology)) {
      const std::optional<Program> moved = moved_to(best_, topology);
      if (!moved || request_.out_of_time() || !request_.still_fails(*moved)) continue;
      best_ = *moved;
      return true;
    }
    return false;
  }

  const ShrinkRequest& request_;
  Program best_;
  Measure least_;
  bool sound_;
  std::unordered_set<std::string> tried_;
};

}  // namespace
}  // namespace shrinking

Program shrink(const Program& program, const ShrinkRequest& request) {
  Program unlabelled = program;
  unlabelled.labels.clear();
  return shrinking::Shrinker{unlabelled, request}.run();
}

rc::Seq<Program> simpler_programs(const Program& program, bool shrink_topology) {
  using namespace shrinking;
  Edits edits;
  add_structural_edits(program, edits);
  add_detail_edits(program, edits);
  auto candidates = rc::seq::filter(edited(program, std::move(edits)),
                                    [least = measure(program)](const Program& p) {
                                      return !p.steps.empty() && measure(p) < least;
                                    });
  std::vector<Program> moved;
  for (const Topology& topology :
       shrink_topology ? simpler_topologies(program.topology) : std::vector<Topology>{}) {
    if (auto there = moved_to(program, topology)) moved.push_back(std::move(*there));
  }
  return rc::seq::filter(
      rc::seq::concat(std::move(candidates), rc::seq::fromContainer(std::move(moved))),
      [sound = survey(program).sound](const Program& p) { return !sound || survey(p).sound; });
}

}  // namespace memspace
