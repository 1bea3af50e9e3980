// Follows a program in the reference model alone, to learn what each op would ask of a backend.
#pragma once

#include <optional>

#include "model/program.h"
#include "model/reference/contents.h"
#include "model/reference/machine.h"

namespace memspace::judging {

class DryRun {
 public:
  DryRun(const Program& program, const Capabilities& capabilities);

  reference::Plan plan(const Op& op) const;
  // Carries out a plan with no objection, sharing whatever may be shared. With `donor_kept`, the
  // source of a donation lives on.
  const reference::Entry* commit(const Op& op, const reference::Plan& plan,
                                 reference::StepIndex step, bool donor_kept = false);
  const reference::Machine& machine() const { return machine_; }

 private:
  reference::Machine machine_;
  std::optional<reference::Contents> contents_;  // values matter only to ops with positions
};

}  // namespace memspace::judging
