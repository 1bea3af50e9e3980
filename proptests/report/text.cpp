// Reports for people to read.
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "model/text/text.h"
#include "proptests/report/report.h"

namespace memspace {
namespace {

constexpr std::size_t report_width = 100;
constexpr const char* blame_mark = "<- to blame";
constexpr const char* symptom_mark = "<- shows it";

std::string painted(std::string_view text, int code, bool color) {
  return color ? fmt::format("\x1b[1;{}m{}\x1b[0m", code, text) : std::string{text};
}

std::string prefixed(const std::string& text, std::string_view prefix) {
  std::string result;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    std::replace(line.begin(), line.end(), '\r', ' ');
    result += fmt::format("{}{}\n", prefix, line);
  }
  return result;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// "  lead: a, b, c", over as many lines as it needs.
std::string wrapped(const std::string& lead, const std::vector<std::string>& items) {
  std::string text;
  std::string line = "  " + lead + ":";
  for (const std::string& item : items) {
    if (line.size() + item.size() + 2 > report_width) text += std::exchange(line, "   ") + "\n";
    line += " " + item + (&item == &items.back() ? "" : ",");
  }
  return text + line + "\n";
}

// The steps alone: the heading and the topology are for the file.
std::string listing(const std::string& program) {
  std::string text;
  std::istringstream lines{program};
  for (std::string line; std::getline(lines, line);) {
    const bool heading = line.starts_with('#') || line.starts_with('|') ||
                         line.starts_with("topology") || line.starts_with("schedule ");
    if (!heading) text += "    " + line + "\n";
  }
  return text;
}

std::string script_text(const Finding& finding) {
  constexpr std::size_t most_bytes_shown = 6000;
  const auto& [text, reproduces, note, side, blame] = finding.script;
  if (text.empty()) return note.empty() ? "" : prefixed("script: none, since " + note, "  ");
  const std::string& file = finding.script_file;
  return fmt::format("  script: {}{}\n{}", file.empty() ? "" : file + " ",
                     reproduces ? "(it was run, and shows the failure)"
                                : "(it DOES NOT REPRODUCE the failure: " + note + ")",
                     text.size() > most_bytes_shown ? "    It is too long to show; --json has it.\n"
                                                    : prefixed(text, "    "));
}

// The plainest program of each bug is shown. Its other causes are listed under it.
std::string failures_text(const Report& report, bool color) {
  constexpr std::size_t most_causes = 3;
  std::string text;
  for (const Bug& group : report.bugs()) {
    text += "\n" + to_text(*group.front(), color);
    const std::size_t listed = group.size() > most_causes + 1 ? most_causes : group.size();
    for (std::size_t i = 1; i < listed; ++i) {
      const std::string& side = group[i]->script.side;
      text += fmt::format("  also:   {} ({}; {}{})\n", group[i]->cause,
                          counted(group[i]->cases, "case"), counted(group[i]->ops, "op"),
                          side.empty() ? "" : "; the " + side + " is to blame");
    }
    for (const Finding& side : group.front()->while_shrinking) {
      if (report.times_failed(side.rule, false) > 0) continue;
      text += fmt::format("  also:   {} showed while shrinking; --json has it\n", side.cause);
    }
    if (listed < group.size()) {
      text += fmt::format("  also:   {} more causes, which --json lists\n", group.size() - listed);
    }
  }
  return text;
}

std::string known_text(const Report& report) {
  std::string text;
  for (const Finding& finding : report.findings) {
    if (!finding.accepted_because) continue;
    text += fmt::format("known: {} ({}): {}\n", finding.cause, counted(finding.cases, "case"),
                        *finding.accepted_because);
  }
  for (const KnownFailure& entry : report.known) {
    if (report.saw(entry)) continue;
    text += fmt::format("known, but no longer seen: {}; if it is fixed, remove it\n", entry.cause);
  }
  return text.empty() ? "" : "\n" + text;
}

std::string differences_text(const Report& report) {
  constexpr std::size_t most_shown = 12;
  if (report.differences.empty()) return "";
  std::vector<std::pair<std::string, std::uint64_t>> sorted{report.differences.begin(),
                                                            report.differences.end()};
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string text = "\nBoth right, but chose differently:\n";
  for (std::size_t i = 0; i < std::min(sorted.size(), most_shown); ++i) {
    text += fmt::format("  {:>7}  {}\n", sorted[i].second, sorted[i].first);
  }
  if (sorted.size() > most_shown) {
    text += fmt::format("  and {} more, which --json lists\n", sorted.size() - most_shown);
  }
  return text;
}

std::string counts_text(const Report& report) {
  const auto& emulated = report.remarks.emulated_rules;
  constexpr std::size_t columns = 3;
  constexpr std::size_t rows = (rule_count + columns - 1) / columns;
  std::string text = "\nTimes that each rule was exercised";
  text += emulated.empty() ? ":\n" : " (* only emulated here):\n";
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = row; i < rule_count; i += rows) {
      std::string id{to_string(static_cast<Rule>(i))};
      if (std::find(emulated.begin(), emulated.end(), id) != emulated.end()) id += "*";
      text += fmt::format("  {:<19}{:>9}", id, report.times_exercised(static_cast<Rule>(i)));
    }
    text += "\n";
  }
  text += fmt::format("{:<22}", "Transfers checked, to");
  for (std::size_t to = 0; to < Coverage::space_kinds; ++to) {
    text += fmt::format("{:>15}", to_string(static_cast<SpaceKind>(to)));
  }
  for (std::size_t i = 0; i < report.coverage.transfers.size(); ++i) {
    if (i % Coverage::space_kinds == 0) {
      text += fmt::format("\n  from {:<15}",
                          to_string(static_cast<SpaceKind>(i / Coverage::space_kinds)));
    }
    text += fmt::format("{:>15}", report.coverage.transfers[i]);
  }
  return text + "\n";
}

std::string gaps_text(const Report& report) {
  std::map<std::string, std::vector<std::string>> by_reason;
  const auto note = [&](std::uint64_t count, const std::string& name) {
    if (count == 0) by_reason[report.why_unexercised(name)].push_back(name);
  };
  for (std::size_t i = 0; i < rule_count; ++i) {
    note(report.times_exercised(static_cast<Rule>(i)),
         std::string{to_string(static_cast<Rule>(i))});
  }
  for (std::size_t i = 0; i < report.coverage.transfers.size(); ++i) {
    note(report.coverage.transfers[i], transfer_name(i));
  }
  std::string text = by_reason.empty() ? "" : "Never exercised:\n";
  for (const auto& [reason, names] : by_reason) text += wrapped(reason, names);
  return text;
}

std::string opening_lines(const Report& report, const std::string& which) {
  std::string text =
      fmt::format("backend {}, topology {}{}\n", report.backend, report.topology, which);
  for (const std::string& line : report.remarks.lines) text += prefixed(line, "  ");
  return text;
}

std::string closing_line(const Report& report, bool color) {
  const std::string work = fmt::format("{}, {}, {:.1f} s", counted(report.coverage.cases, "case"),
                                       counted(report.coverage.ops, "op"), report.seconds);
  const std::size_t failures = report.failures().size();
  const char* cut_short = report.interrupted ? ", interrupted" : report.stopped ? ", stopped" : "";
  const std::string why = report.stopped ? "stopped: " + *report.stopped + "\n" : "";
  if (failures > 0) {
    return fmt::format("{}{}: {} with {} in {}{}\n", why, painted("FAILED", 31, color),
                       counted(report.bugs().size(), "finding"), counted(failures, "cause"), work,
                       cut_short);
  }
  if (report.passed()) return fmt::format("{}: {}\n", painted("PASSED", 32, color), work);
  const char* verdict = report.interrupted ? "INTERRUPTED"
                        : report.stopped   ? "STOPPED"
                                           : "NOTHING WAS CHECKED";
  return fmt::format("{}{}: {}\n", why, painted(verdict, 33, color), work);
}

}  // namespace

std::string to_text(const Finding& finding, bool color) {
  std::string text =
      fmt::format("{} {} breaks {}: {}\n", painted("FAIL", 31, color), finding.backend,
                  to_string(finding.rule), promise_of(finding.rule));
  text += listing(finding.program) + prefixed(finding.message, "  ");
  text += fmt::format("  cause:  {}", finding.cause);
  if (finding.line > 0) {
    text += fmt::format(" ({}:{})", finding.file, finding.line);
  } else if (finding.replays > 0) {
    text += fmt::format(" ({}; reproduced {} of {})", counted(finding.cases, "case"),
                        finding.reproduced, finding.replays);
  }
  text += "\n";
  if (!finding.replay_command.empty()) text += "  replay: " + finding.replay_command + "\n";
  if (!finding.script.blame.empty()) text += "  blame:  " + finding.script.blame + "\n";
  return text + script_text(finding);
}

std::string replay_text(const Report& report, const std::string& steps, bool color) {
  std::string text =
      opening_lines(report, "") + (steps.empty() ? "" : "\n") + steps + known_text(report);
  for (const Finding* finding : report.failures()) text += "\n" + to_text(*finding, color);
  return text + "\n" + closing_line(report, color);
}

std::string to_text(const Report& report, bool color) {
  std::string which = fmt::format(", seed {}", report.seed);
  if (report.shard.count > 1)
    which += fmt::format(", shard {}/{}", report.shard.index, report.shard.count);
  std::string text = opening_lines(report, which);
  if (report.replayed > 0)
    text += fmt::format("  {} replayed first\n", counted(report.replayed, "saved failure"));
  // Among many failures the tables would be in the way. The JSON always has them.
  if (report.bugs().size() <= 2) text += counts_text(report);
  return text + gaps_text(report) + differences_text(report) + known_text(report) +
         failures_text(report, color) + "\n" + closing_line(report, color);
}

std::string annotated(const Program& program, const std::string& topology_name,
                      const Finding& finding, StepIndex blamed, StepIndex seen_at) {
  std::string text =
      prefixed(fmt::format("{} breaks {}: {}\n{}", finding.backend, to_string(finding.rule),
                           promise_of(finding.rule), finding.message),
               "# ");
  text += to_text(Program{program.topology, program.schedule}, topology_name);
  const std::vector<std::string> lines = step_lines(program);
  std::size_t width = 0;
  for (const StepIndex step : {blamed, seen_at}) {
    if (step < lines.size()) width = std::max(width, lines[step].size());
  }
  for (std::size_t step = 0; step < lines.size(); ++step) {
    const char* mark = step == blamed ? blame_mark : step == seen_at ? symptom_mark : nullptr;
    text += mark == nullptr ? lines[step] + "\n"
                            : fmt::format("{:<{}}  # {}\n", lines[step], width, mark);
  }
  return text;
}

std::vector<int> marked_lines(std::string_view program) {
  std::vector<int> numbers;
  std::istringstream lines{std::string{program}};
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.find(blame_mark) != std::string::npos ||
        line.find(symptom_mark) != std::string::npos) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

}  // namespace memspace
