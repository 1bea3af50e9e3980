// A program: ops in order, over a topology.
#pragma once

#include <memspace/op.h>
#include <memspace/topology.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/ops/spec.h"

namespace memspace {

// What a program's author expects of one step's outcome, beyond the rules.
struct Expectation {
  enum class Kind : std::uint8_t {
    refused,   // of any op
    values,    // of a read
    distinct,  // of a describe: shares no byte with `other`
    shared,    // likewise, shares one
    space,     // of a describe
    layout,    // of a describe: equivalent to `layout`
    usage,     // of a usage: `number` bytes in `space`
    released,  // of a usage: `other` has been released `number` times
  };
  Kind kind = Kind::refused;
  Name other{};
  SpaceId space{};
  std::uint64_t number = 0;
  Shape shape;  // values: their type; layout: the layout and its rank
  Bytes values;
};

struct Step {
  Op op;
  std::shared_ptr<const Expectation> expectation;  // usually none
  int line = 0;                                    // in the file that it was read from
};

struct Program {
  Topology topology;
  std::uint64_t schedule = 0;  // for Backend::reset
  std::vector<Step> steps;
  std::vector<std::string> labels;  // what its author called each Name; empty if generated
};

// A word for each Name: the author's, or h1, x1, d1, q1, e1 and so on, by what it names.
std::vector<std::string> labels_of(const Program& program);

}  // namespace memspace
