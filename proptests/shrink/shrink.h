// Makes a failing program as short and plain as it can be while it still fails.
#pragma once

#include <rapidcheck/Seq.h>

#include <functional>
#include <optional>

#include "model/judge/verdict.h"
#include "model/program.h"

namespace memspace {

struct ShrinkRequest {
  // Whether a candidate fails in the same way. It is never asked twice about one program, nor
  // about one that races.
  std::function<bool(const Program&)> still_fails;
  // Once true, no more candidates are tried.
  std::function<bool()> out_of_time;
  // Where to start looking: the blamed step, the one at which the failure showed, and the one that
  // made an array that shows it.
  StepIndex blamed = 0, seen_at = 0;
  std::optional<StepIndex> witness;
  bool shrink_topology = false;
  bool prefer_first_places = false;
};

Program shrink(const Program& program, const ShrinkRequest& request);

// The programs that are one edit simpler and add no race, for a search other than shrink()'s.
rc::Seq<Program> simpler_programs(const Program& program, bool shrink_topology);

}  // namespace memspace
