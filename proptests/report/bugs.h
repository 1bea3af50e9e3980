// Tells which causes are faces of one bug, by what each cannot fail without.
#pragma once

#include <memspace/capabilities.h>

#include <set>
#include <string>
#include <vector>

#include "model/judge/verdict.h"

namespace memspace {

struct Finding;

// Of the plainest program that fails like a finding's, whatever its mode, spaces and rule.
struct Trigger {
  std::string cause;  // empty if there is no program
  // The names of the features that are left, and so are needed, but for those that every op has
  // one of.
  std::set<std::string> of_op, of_program;
};

// `features` are by step.
Trigger trigger_of(const Cause& cause, StepIndex blamed, const std::vector<Features>& features);

// Each bug's findings, the plainest first. The order of `findings` makes no difference.
using Bug = std::vector<const Finding*>;
std::vector<Bug> bugs_among(std::vector<const Finding*> findings);

}  // namespace memspace
