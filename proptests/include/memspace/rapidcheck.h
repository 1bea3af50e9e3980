// memspace's programs and topologies as RapidCheck generators, for properties of your own.
#pragma once

#include <memspace/backend.h>
#include <rapidcheck.h>

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace memspace {

struct Program;  // not installed

// What the judge made of one run.
struct CaseResult {
  std::vector<std::string> broken_rules;  // their ids, such as "copy.fresh"
  std::string report;                     // for each: the op to blame, and what was seen
  bool checked = false;                   // some rule was put to the test
};

// A program that is free of races. Some of its ops may be invalid or made to fail, if the
// capabilities declare that, and later ones may name the result of an op that a backend refuses.
class TestCase {
 public:
  explicit TestCase(std::shared_ptr<const Program> program) : program_{std::move(program)} {}

  const Topology& topology() const;
  std::vector<Op> ops() const;
  std::uint64_t schedule() const;  // for Backend::reset
  std::string text() const;        // with its topology, as `memspace run` reads it

  // Runs it in this process, between two resets, and skips the ops that rest on a refusal. After a
  // failure it may run again, to find the op to blame. Throws InputError if the backend has
  // another topology.
  CaseResult run(Backend& backend) const;

 private:
  std::shared_ptr<const Program> program_;
};

// Small valid topologies. They shrink to fewer devices, spaces and links.
rc::Gen<Topology> topologies();

// The programs that `memspace check` would draw for a backend with these capabilities: mostly what
// they declare, now and then what they leave undeclared, and never what they call undefined. A
// case shrinks to fewer and plainer ops, which need not free all that they make.
rc::Gen<TestCase> test_cases(const Topology& topology, const Capabilities& capabilities,
                             std::optional<std::int64_t> max_elements = {});
// Likewise over topologies(), and the topology shrinks too.
rc::Gen<TestCase> test_cases(const Capabilities& capabilities,
                             std::optional<std::int64_t> max_elements = {});

// How RapidCheck prints a counterexample.
void showValue(const TestCase& test_case, std::ostream& out);
void showValue(const Topology& topology, std::ostream& out);

}  // namespace memspace
