#include "model/hlo/analysis.h"

#include "model/hlo/stage.h"

namespace memspace::hlo {
namespace {

constexpr std::string_view give_compiled =
    "give an after_optimizations.txt file, or in JAX the text of lower(...).compile().as_text()";

// "'x' on line 7 and 2 more"
std::string first_of(const Instruction& first, std::size_t count) {
  return fmt::format("'{}' on line {}{}", layout::excerpt(first.name), first.line,
                     count > 1 ? fmt::format(" and {} more", count - 1) : "");
}

void note_assumptions(const Traffic& traffic, std::vector<std::string>& notes) {
  const auto& loops = traffic.repetition.loops();
  const auto is_unknown = [](const Loop& loop) { return loop.source == Loop::Source::unknown; };
  const auto unknown = std::ranges::find_if(loops, is_unknown);
  const bool inexact =
      std::ranges::any_of(traffic.totals, [](const auto& total) { return !total.second.exact; });
  if (inexact && unknown != loops.end()) {
    const auto count = static_cast<std::size_t>(std::ranges::count_if(loops, is_unknown));
    notes.push_back(fmt::format(
        "one trip is counted for {}, since the module does not say how many; give --trips",
        first_of(*unknown->instruction, count)));
  }
  if (!traffic.uncounted.empty()) {
    notes.push_back(fmt::format("not counted: the bytes of {} ({})",
                                first_of(*traffic.uncounted[0], traffic.uncounted.size()),
                                traffic.uncounted[0]->opcode));
  }
}

}  // namespace

Analysis::Analysis(const Module& module, const Assumptions& assumptions)
    : module{module},
      report{check(module)},
      traffic{module, assumptions.trips},
      topology{assumptions.topology} {
  const Stage stage = stage_of(module, report);
  if (stage == Stage::early) {
    const Violation& first = report.errors.front();
    throw InputError{module.file, first.line,
                     fmt::format("the module seems to be from before layout assignment, where '{}' "
                                 "need not agree in {}; {}",
                                 layout::excerpt(first.instruction->name), first.mismatch.attribute,
                                 give_compiled)};
  }
  maybe_before_layouts = stage == Stage::maybe_early;
  if (maybe_before_layouts) {
    notes.push_back(
        fmt::format("the module seems to be from before layout assignment, so it has no peak; {}, "
                    "or add is_scheduled=true if it runs as written",
                    give_compiled));
  } else {
    try {
      peaks = peaks_of(module);
    } catch (const NoLiveness& obstacle) {
      notes.push_back(fmt::format("no peak: {}", obstacle.what()));
    }
  }
  note_assumptions(traffic, notes);
  if (!topology) return;
  Placement placement{module, traffic.groups.devices(), *topology};
  if (peaks) shortages = placement.shortages(*peaks);
  timing = time_traffic(module, traffic, placement);
  for (const auto& [cause, untimed] : timing->untimed) {
    notes.push_back(
        fmt::format("not timed: {}: {}", first_of(*untimed.instruction, untimed.count), cause));
  }
}

bool Analysis::has_verdict() const {
  return report.checked > 0 || peaks || !traffic.collectives.empty();
}

}  // namespace memspace::hlo
