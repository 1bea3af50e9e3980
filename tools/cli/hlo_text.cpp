// The report of `hlo`, for people.
#include <fmt/core.h>

#include "model/hlo/attributes.h"
#include "tools/cli/hlo_report.h"
#include "topology/explain.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

std::string counted_noun(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string amount_text(const hlo::Amount& bytes) {
  return bytes ? format_bytes(*bytes) : "unknown";
}

std::string instruction_text(const hlo::Instruction& instruction) {
  return fmt::format("{} ({}, line {})", instruction.name, instruction.opcode, instruction.line);
}

std::string violation_lines(const std::string& file, const char* severity,
                            const std::vector<hlo::Violation>& violations) {
  std::string text;
  for (const hlo::Violation& found : violations) {
    text += fmt::format("{}:{}: {}: {} ({}): {}\n", file, found.line, severity,
                        found.instruction->name, found.instruction->opcode, found.mismatch.message);
  }
  return text;
}

// The end of a transfer's or a collective's line.
template <typename Move>
std::string times_and_time(const hlo::Analysis& analysis, const Move& move) {
  const auto [times, exact] = analysis.traffic.repetition.runs_of(*move.computation);
  std::string text =
      times == 1 ? "" : ", " + (times ? counted_noun(*times, "time") : "over 2^64 times");
  if (!exact) text += " (assumed)";
  const auto seconds =
      analysis.timing ? analysis.timing->alone_of(*move.instruction) : std::nullopt;
  return seconds ? fmt::format("{}, {} each", text, format_seconds(*seconds)) : text;
}

void print_hlo_moves(const hlo::Analysis& analysis) {
  const hlo::Traffic& traffic = analysis.traffic;
  if (!traffic.transfers.empty()) fmt::print("transfers:\n");
  for (const hlo::Transfer& transfer : traffic.transfers) {
    fmt::print("  {}: {} bytes from {} to {}{}\n", instruction_text(*transfer.instruction),
               transfer.bytes ? std::to_string(*transfer.bytes) : "an unbounded number of",
               hlo::space_name(transfer.from), hlo::space_name(transfer.to),
               times_and_time(analysis, transfer));
  }
  if (!traffic.collectives.empty()) fmt::print("collectives:\n");
  for (const hlo::Collective& collective : traffic.collectives) {
    const hlo::Amount size = collective.group_size(), sent = collective.sent();
    fmt::print("  {}: a device sends {} bytes{}{}\n", instruction_text(*collective.instruction),
               sent ? std::to_string(*sent) : "an unknown number of",
               size ? fmt::format(" in a group of {}", *size) : "",
               times_and_time(analysis, collective));
  }
  if (!traffic.repetition.loops().empty()) fmt::print("loops:\n");
  for (const auto& [instruction, trips, source] : traffic.repetition.loops()) {
    fmt::print("  {}: {}\n", instruction_text(*instruction),
               source == hlo::Loop::Source::unknown
                   ? "an unknown number of trips"
                   : fmt::format("{}, as {}", counted_noun(trips, "trip"), to_string(source)));
  }
}

std::string hlo_time_text(const hlo::Timing& timing) {
  const auto seconds = timing.known_seconds();
  if (!seconds) return "unknown";
  return (timing.untimed.empty() ? "" : "at least ") + format_seconds(*seconds);
}

void print_hlo_totals(const hlo::Analysis& analysis) {
  const hlo::Traffic& traffic = analysis.traffic;
  if (!traffic.totals.empty()) {
    const std::int64_t devices = traffic.groups.devices();
    fmt::print("moved in one run{}:\n",
               devices > 1 ? fmt::format(", by each of {} devices", devices) : "");
  }
  for (const auto& [way, total] : traffic.totals) {
    fmt::print(
        "  {} {}{}\n", amount_text(total.bytes),
        way.collective.empty()
            ? fmt::format("from {} to {}", hlo::space_name(way.from), hlo::space_name(way.to))
            : fmt::format("sent in {}", way.collective),
        total.exact ? ""
                    : " (assuming the heaviest branch, and one trip of a loop that has no count)");
  }
  if (analysis.topology && analysis.timing) {
    fmt::print("time to move it on {}: {}\n", analysis.topology->name(),
               hlo_time_text(*analysis.timing));
  }
}

void print_hlo_peak(const hlo::Module& module, const hlo::Peak& peak) {
  constexpr std::size_t listed = 10, longest_source = 60;
  fmt::print("peak in {}: {} at {}; XLA would allocate about {}\n", hlo::space_name(peak.space),
             format_bytes(peak.bytes), instruction_text(*peak.at), format_bytes(peak.allocated));
  std::vector<std::vector<std::string>> rows;
  std::uint64_t rest = peak.bytes;
  for (std::size_t i = 0; i < std::min(listed, peak.live.size()); ++i) {
    const auto& [instruction, shape, role, bytes] = peak.live[i];
    rows.push_back({"  " + format_bytes(bytes), std::string{to_string(role)},
                    instruction_text(*instruction), describe(*shape)});
    // The end of a long name is the part that differs.
    std::string_view source = source_name(module, *instruction);
    while (source.size() > longest_source && source.find('/') != std::string_view::npos)
      source.remove_prefix(source.find('/') + 1);
    if (!source.empty())
      rows.back().emplace_back(source.size() > longest_source ? layout::excerpt(source) : source);
    rest -= bytes;
  }
  fmt::print("{}", topo::table(rows));
  if (rest > 0) fmt::print("  {} in {} more\n", format_bytes(rest), peak.live.size() - listed);
}

void print_unchecked(const hlo::Report& report) {
  constexpr std::size_t named = 3;
  if (!report.unchecked.empty()) fmt::print("not checked:\n");
  for (const auto& [opcode, instructions] : report.unchecked) {
    std::string names;
    for (std::size_t i = 0; i < std::min(named, instructions.size()); ++i) {
      names += fmt::format("{}{}", i == 0 ? "" : ", ", instructions[i]->name);
    }
    if (instructions.size() > named)
      names += fmt::format(" and {} more", instructions.size() - named);
    fmt::print("  {}: {}\n", opcode, names);
  }
}

const char* hlo_verdict(const hlo::Report& report) {
  return !report.errors.empty() ? "rejected" : report.checked > 0 ? "accepted" : "no verdict";
}

}  // namespace

std::string hlo_warnings(const hlo::Module& module) {
  return violation_lines(module.file, "warning", module.warnings);
}

std::string hlo_errors(const hlo::Analysis& analysis) {
  std::string text = violation_lines(analysis.module.file, "error", analysis.report.errors);
  if (!analysis.topology) return text;
  for (const auto& [memory, needed, capacity] : analysis.shortages) {
    text += fmt::format("{}: out of memory: {} has {} and would need {} more\n",
                        analysis.module.file, analysis.topology->space(memory).name,
                        format_bytes(capacity), format_bytes(needed - capacity));
  }
  return text;
}

void print_hlo_text(const hlo::Analysis& analysis) {
  const hlo::Module& module = analysis.module;
  const hlo::Report& report = analysis.report;
  print_unchecked(report);
  print_hlo_moves(analysis);
  print_hlo_totals(analysis);
  if (analysis.peaks) {
    for (const hlo::Peak& peak : *analysis.peaks) print_hlo_peak(module, peak);
  }
  for (const std::string& note : analysis.notes) fmt::print("note: {}\n", note);
  fmt::print("{}{}", hlo_warnings(module), hlo_errors(analysis));
  fmt::print("{}: {}, {}{}; checked {} of {}{}\n", hlo_verdict(report),
             counted_noun(report.errors.size(), "error"),
             module.warnings.empty() ? "" : counted_noun(module.warnings.size(), "warning") + ", ",
             counted_noun(analysis.traffic.transfers.size(), "transfer"), report.checked,
             counted_noun(module.instructions.size(), "instruction"),
             report.stopped_early ? ", then stopped" : "");
}

std::vector<std::string> hlo_heading(bool timed) {
  std::vector<std::string> heading{"module", "layouts", "transferred", "sent"};
  if (timed) heading.emplace_back("time");
  heading.emplace_back("peaks");
  return heading;
}

std::vector<std::string> hlo_row(const hlo::Analysis& analysis, std::string name) {
  const auto total_text = [&](bool collectives) {
    hlo::Total all;
    for (const auto& [way, total] : analysis.traffic.totals) {
      if (way.collective.empty() != collectives)
        all = {hlo::sum_of(all.bytes, total.bytes), all.exact && total.exact};
    }
    return amount_text(all.bytes) + (all.exact ? "" : " (assumed)");
  };
  std::vector<std::string> row{std::move(name), hlo_verdict(analysis.report), total_text(false),
                               total_text(true)};
  if (analysis.timing) row.push_back(hlo_time_text(*analysis.timing));
  std::string& peaks = row.emplace_back(analysis.peaks ? "" : "unknown");
  if (!analysis.peaks) return row;
  for (const hlo::Peak& peak : *analysis.peaks) {
    peaks += fmt::format("{}{} in S({})", peaks.empty() ? "" : ", ", format_bytes(peak.bytes),
                         peak.space);
  }
  return row;
}

}  // namespace memspace::cli
