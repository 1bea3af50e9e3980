// The changes that the shrinker tries. None needs to keep a program valid: each result is vetted.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/judge/verdict.h"
#include "model/program.h"

namespace memspace::shrinking {

using Edit = std::function<void(Program&)>;
using Edits = std::vector<Edit>;

// What the model makes of a program.
struct Survey {
  struct Array {
    Shape shape;
    SpaceId space{};
    std::shared_ptr<const Sharding> sharding;
  };
  bool sound = true;                       // no step races or is undefined
  std::vector<std::optional<Array>> made;  // by step
  // The storage is as if all were shared that may be.
  struct Effect {
    Features features;
    bool waits = false;
    std::vector<Name> arrays;  // among its operands
    std::optional<Name> written;
    std::optional<Name> ends;  // the name that it frees or consumes
    std::optional<reference::StorageId> source, target, ended;
  };
  std::vector<Effect> steps;
};
Survey survey(const Program& program);

// structure.cpp: fewer steps.
std::vector<Name> operands_of(const Op& op);
Name unused_name(const Program& program);                   // as are all after it
void keep_steps(Program& program, std::vector<bool> kept);  // with all that they use
Op allocation_like(const Survey::Array& array, std::optional<Name> result);
void erase_step(Program& program, StepIndex step);  // with all that use its result
void add_deletions(const Program& program, Edits& edits);
void add_structural_edits(const Program& program, Edits& edits);

// details.cpp: plainer steps.
void add_detail_edits(const Program& program, Edits& edits);
// To the first space and device, which on a real runtime are those that take no setting up.
void add_first_place_edits(const Program& program, Edits& edits);
// shardings.cpp.
void add_sharding_edits(const Program& program, Edits& edits);
void drop_axis_of_shardings(Program& program, std::size_t rank, std::size_t axis);
// Each empty axis gets an element, and each scalar an axis. The program grows, so shrink() never
// tries it.
void fill_out(Program& program);
// After an edit: each host array that lists its values lists one for each element.
void refit_values(Program& program);

// The program on another topology that has, by name, every space and device that it uses.
std::optional<Program> moved_to(const Program& program, const Topology& topology);

}  // namespace memspace::shrinking
