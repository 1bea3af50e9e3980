// The report of `hlo --json`. It is printed an item at a time: as a tree, a large module's lists
// would cost more than checking it. Names and opcodes hold nothing that JSON escapes.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <utility>

#include "model/hlo/attributes.h"
#include "tools/cli/hlo_report.h"

namespace memspace::cli {
namespace {

template <typename Items, typename PrintItem>
void print_json_list(std::string_view opening, const Items& items, const PrintItem& print_item) {
  const char* separator = "";
  fmt::print("{}[", opening);
  for (const auto& item : items) {
    std::fputs(std::exchange(separator, ","), stdout);
    print_item(item);
  }
  fmt::print("]");
}

template <typename Number>
std::string number_or_null(const std::optional<Number>& number) {
  return number ? fmt::format("{}", *number) : "null";
}

void open_hlo_item(const hlo::Instruction* instruction, int line) {
  fmt::print(R"({{"instruction":"{}","opcode":"{}","line":{},)", instruction->name,
             instruction->opcode, line);
}

void print_checks_json(const hlo::Module& module, const hlo::Report& report) {
  const auto print_violation = [](const hlo::Violation& found) {
    open_hlo_item(found.instruction, found.line);
    fmt::print(R"("computation":"{}","attribute":"{}","message":{}}})", found.computation->name,
               found.mismatch.attribute, json_string(found.mismatch.message));
  };
  print_json_list(R"(,"errors":)", report.errors, print_violation);
  print_json_list(R"(,"warnings":)", module.warnings, print_violation);
  print_json_list(R"(,"unchecked":)", report.unchecked, [](const auto& group) {
    print_json_list(fmt::format(R"({{"opcode":"{}","instructions":)", group.first), group.second,
                    [](const auto* named) { fmt::print(R"("{}")", named->name); });
    fmt::print("}}");
  });
  fmt::print(R"(,"instructions":{},"checked":{},"stopped_early":{})", module.instructions.size(),
             report.checked, report.stopped_early);
}

void print_traffic_json(const hlo::Traffic& traffic, const std::optional<hlo::Timing>& timing) {
  const auto close_item = [&](const auto& move) {
    const hlo::Runs& runs = traffic.repetition.runs_of(*move.computation);
    fmt::print(R"("bytes":{},"times":{},"exact":{})", number_or_null(move.bytes),
               number_or_null(runs.times), runs.exact);
    if (timing) fmt::print(R"(,"seconds":{})", number_or_null(timing->alone_of(*move.instruction)));
    fmt::print("}}");
  };
  print_json_list(R"(,"transfers":)", traffic.transfers, [&](const hlo::Transfer& transfer) {
    open_hlo_item(transfer.instruction, transfer.instruction->line);
    fmt::print(R"("from":{},"to":{},)", transfer.from, transfer.to);
    close_item(transfer);
  });
  print_json_list(
      R"(,"collectives":)", traffic.collectives, [&](const hlo::Collective& collective) {
        open_hlo_item(collective.instruction, collective.instruction->line);
        fmt::print(R"("group_size":{},"sent":{},)", number_or_null(collective.group_size()),
                   number_or_null(collective.sent()));
        close_item(collective);
      });
  print_json_list(R"(,"loops":)", traffic.repetition.loops(), [](const hlo::Loop& loop) {
    open_hlo_item(loop.instruction, loop.instruction->line);
    const bool known = loop.source != hlo::Loop::Source::unknown;
    fmt::print(R"("trips":{},"source":"{}"}})",
               number_or_null(known ? hlo::Amount{loop.trips} : std::nullopt),
               to_string(loop.source));
  });
  print_json_list(R"(,"moved":)", traffic.totals, [](const auto& entry) {
    const auto& [way, total] = entry;
    fmt::print(R"({{{},"bytes":{},"exact":{}}})",
               way.collective.empty() ? fmt::format(R"("from":{},"to":{})", way.from, way.to)
                                      : fmt::format(R"("collective":"{}")", way.collective),
               number_or_null(total.bytes), total.exact);
  });
  fmt::print(R"(,"devices":{})", traffic.groups.devices());
}

void print_peak_json(const hlo::Module& module, const hlo::Peak& peak) {
  open_hlo_item(peak.at, peak.at->line);
  fmt::print(R"("space":{},"bytes":{},"allocated":{})", peak.space, peak.bytes, peak.allocated);
  print_json_list(R"(,"live":)", peak.live, [&](const hlo::Held& held) {
    open_hlo_item(held.instruction, held.instruction->line);
    fmt::print(R"("shape":{},"bytes":{},"role":"{}","op_name":{}}})",
               json_string(describe(*held.shape)), held.bytes, to_string(held.role),
               json_string(source_name(module, *held.instruction)));
  });
  fmt::print("}}");
}

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void print_hlo_json(const hlo::Analysis& analysis, bool with_file) {
  const hlo::Module& module = analysis.module;
  fmt::print(R"({{{}"module":"{}","scheduled":{},"before_layouts":{})",
             with_file ? R"("file":)" + json_string(module.file) + "," : "", module.name,
             module.is_scheduled, analysis.maybe_before_layouts);
  print_checks_json(module, analysis.report);
  print_traffic_json(analysis.traffic, analysis.timing);
  if (analysis.peaks) {
    print_json_list(R"(,"peaks":)", *analysis.peaks,
                    [&](const hlo::Peak& peak) { print_peak_json(module, peak); });
  } else {
    fmt::print(R"(,"peaks":null)");
  }
  if (analysis.topology && analysis.timing) {
    const Topology& topology = *analysis.topology;
    fmt::print(R"(,"topology":{},"seconds":{},"all_timed":{})", json_string(topology.name()),
               number_or_null(analysis.timing->known_seconds()), analysis.timing->untimed.empty());
    print_json_list(R"(,"out_of_memory":)", analysis.shortages, [&](const hlo::Shortage& shortage) {
      fmt::print(R"({{"space":{},"needed":{},"capacity":{}}})",
                 json_string(topology.space(shortage.memory).name), shortage.needed,
                 shortage.capacity);
    });
  }
  print_json_list(R"(,"notes":)", analysis.notes,
                  [](const std::string& note) { fmt::print("{}", json_string(note)); });
  fmt::print("}}");
}

}  // namespace memspace::cli
