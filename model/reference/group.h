// A compiled group, from its first op to its end.
#pragma once

#include <vector>

#include "model/reference/plan.h"

namespace memspace::reference {

struct Group {
  StepIndex opened_at = 0;
  std::vector<const Entry*> inputs;  // the arrays from outside that its ops have used
  bool may_refuse = false;           // one of its ops might have been refused, and so may its end

  // Adds to an op's plan what follows from its being in the group.
  void enclose(const Op& op, Plan& plan) const;
  void note_inputs(const Plan& plan);
};

}  // namespace memspace::reference
