// Programs as text. docs/programs.md describes the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/program.h"
#include "model/text/expand.h"

namespace memspace {

inline constexpr std::uint64_t max_program_bytes = std::uint64_t{64} << 20;
inline constexpr std::size_t max_program_rank = 32;
// The lines that `repeat` may go through, for parse_program and for for_each_step.
inline constexpr std::uint64_t max_repeated_lines = 1'000'000;
inline constexpr std::uint64_t max_streamed_lines = 4'000'000;

// The topology that a program's text names or holds, or that is saved beside the file `origin`.
std::optional<Topology> topology_of_program(std::string_view text, const std::string& origin);

bool program_has_parameter(std::string_view text, std::string_view name);

// Throws InputError, with `origin` and the line.
Program parse_program(std::string_view text, const std::string& origin, const Topology& topology,
                      const Parameters& parameters = {});

// Reads a program too long to hold. `visit` gets each step, its line as expanded, and a program
// that has the labels so far; an InputError that it throws is given the place.
using StepVisitor = std::function<void(const Step&, std::string_view, const Program&)>;
void for_each_step(std::string_view text, const std::string& origin, const Topology& topology,
                   const Parameters& parameters, const StepVisitor& visit);

// The word after `expect`, for each Expectation::Kind.
const std::vector<std::string>& expectation_words();

// One line for each step, or two with `expect refused`.
std::vector<std::string> step_lines(const Program& program);

// Text that reads back as the same program. It names the topology if `topology_name` is given, and
// otherwise holds it.
std::string to_text(const Program& program, const std::string& topology_name = "");

}  // namespace memspace
