// A program's text as a whole: its heading lines, then its steps.
#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <filesystem>

#include "model/text/parse_step.h"
#include "model/text/text.h"
#include "model/text/variables.h"
#include "topology/support/words.h"

namespace memspace {
namespace text {
namespace {

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

// What follows the word `topology`, if the line starts with it. A file's name may hold blanks.
std::optional<std::string_view> topology_argument(std::string_view line) {
  constexpr std::string_view word = "topology";
  line = without_blanks(line.substr(0, line.find('#')));
  if (lower_case(line.substr(0, word.size())) != word) return std::nullopt;
  line.remove_prefix(word.size());
  if (line.find_first_of(": \t") != 0 || without_blanks(line).starts_with('=')) return std::nullopt;
  return without_blanks(line.starts_with(':') ? line.substr(1) : line);
}

// Lines that start with `|` hold the topology's YAML.
std::optional<std::string_view> held_yaml(std::string_view line) {
  line = without_blanks(line);
  if (!line.starts_with('|')) return std::nullopt;
  return line.substr(line.starts_with("| ") ? 2 : 1);
}

void parse_line(std::string_view text, Scope& scope, Program& program) {
  Line line{text};
  if (line.blank()) return;
  if (line.result() ||
      (line.verb() != "version" && line.verb() != "schedule" && line.verb() != "expect")) {
    program.steps.push_back({parse_op(line, scope)});
  } else if (line.verb() == "expect") {
    parse_expectation(line, scope, program.steps);
  } else {
    const std::uint64_t number = parse_count(line.word("a number"));
    line.finish();
    if (line.verb() == "schedule") {
      program.schedule = number;
    } else if (number != 1) {
      throw InputError{fmt::format("the program is of version {}; use a newer memspace", number)};
    }
  }
}

// Appends the steps to the program, and calls `added` with the text of each.
void read_steps(std::string_view source, const std::string& origin, const Parameters& parameters,
                std::uint64_t most_repeated, Program& program,
                const std::function<void(std::string_view)>& added) {
  std::vector<std::string_view> lines = lines_of(source);
  for (std::string_view& line : lines) {
    if (held_yaml(line) || topology_argument(line)) line = {};
  }
  Scope scope{program};
  expand(lines, origin, parameters, most_repeated, [&](std::string_view line, int number) {
    parse_line(line, scope, program);
    if (program.steps.empty() || program.steps.back().line != 0) return;
    program.steps.back().line = number;
    if (const auto& expected = program.steps.back().expectation;
        expected && expected->kind == Expectation::Kind::usage) {
      warn_if_it_may_be_bits(line.substr(0, line.find('#')), origin + ":" + std::to_string(number));
    }
    added(line);
  });
}

}  // namespace
}  // namespace text

std::optional<Topology> topology_of_program(std::string_view source, const std::string& origin) {
  namespace fs = std::filesystem;
  std::optional<Topology> named;
  std::string yaml;  // with a line for each of the program's, so that errors give the right one
  bool holds_yaml = false;
  int number = 0;
  std::error_code ignored;
  for (const std::string_view line : text::lines_of(source)) {
    ++number;
    const auto held = text::held_yaml(line);
    holds_yaml = holds_yaml || held;
    yaml.append(held.value_or("")).push_back('\n');
    const std::string name{text::topology_argument(line).value_or("")};
    if ((held || !name.empty()) && (named || (holds_yaml && !held))) {
      throw InputError{origin, number, "the program has a topology already; keep one"};
    }
    if (name.empty()) continue;
    const fs::path beside = fs::path{origin}.parent_path() / name;
    const fs::path without_params =
        fs::path{origin}.parent_path() / name.substr(0, name.rfind(':'));
    const bool is_beside =
        fs::is_regular_file(beside, ignored) || fs::is_regular_file(without_params, ignored);
    try {
      named = Topology::load(is_beside ? beside.string() : name);
    } catch (const InputError& error) {
      throw InputError{origin, number, error.what()};
    }
  }
  if (holds_yaml) return Topology::parse(yaml, origin);
  const fs::path twin = fs::path{origin}.replace_extension(".yaml");
  if (!named && twin != origin && fs::is_regular_file(twin, ignored)) {
    return Topology::load(twin.string());
  }
  return named;
}

bool program_has_parameter(std::string_view source, std::string_view name) {
  return std::ranges::any_of(text::lines_of(source), [&](std::string_view line) {
    return text::declares_parameter(line, name);
  });
}

Program parse_program(std::string_view source, const std::string& origin, const Topology& topology,
                      const Parameters& parameters) {
  Program program{topology};
  text::read_steps(source, origin, parameters, max_repeated_lines, program,
                   [](std::string_view) {});
  return program;
}

void for_each_step(std::string_view source, const std::string& origin, const Topology& topology,
                   const Parameters& parameters, const StepVisitor& visit) {
  Program program{topology};
  text::read_steps(source, origin, parameters, max_streamed_lines, program,
                   [&](std::string_view line) {
                     visit(program.steps.back(), line, program);
                     program.steps.erase(program.steps.begin(), program.steps.end() - 1);
                   });
}

}  // namespace memspace
