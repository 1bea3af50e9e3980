#include <fmt/core.h>

#include <cmath>
#include <map>
#include <utility>

#include "tools/cli/simulation_report.h"

namespace memspace::cli {

std::string simulation_trace(const simulate::Schedule& schedule,
                             const simulate::Timeline& timeline) {
  const auto microseconds = [](double seconds) { return std::round(seconds * 1e9) / 1e3; };
  std::string text = fmt::format(
      "{{\"traceEvents\":[\n"
      R"({{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
      dumped(schedule.topology.name()));
  const auto add = [&](const std::string& fields) { text += ",\n{" + fields + "}"; };
  for (std::size_t i = 0; i < schedule.lanes.size(); ++i) {
    add(fmt::format(R"("ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}})", i + 1,
                    dumped(schedule.lanes[i].name)));
  }
  for (std::uint32_t i = 0; i < schedule.tasks.size(); ++i) {
    const auto [start, end] = timeline.spans[i];
    if (start == end) continue;
    const simulate::Task& task = schedule.tasks[i];
    // Whole nanoseconds, so that rounding never makes neighbours overlap.
    const double from = std::round(start * 1e9);
    add(fmt::format(
        R"("ph":"X","pid":1,"tid":{},"ts":{:.3f},"dur":{:.3f},"name":{},"args":{{"line":{}}})",
        index_of(task.lane) + 1, from / 1e3, (std::round(end * 1e9) - from) / 1e3,
        dumped(schedule.text_of(simulate::TaskId{i})), task.line));
  }
  for (const auto& [time, space, bytes] : timeline.samples) {
    add(fmt::format(R"("ph":"C","pid":1,"ts":{:.3f},"name":{},"args":{{"bytes":{}}})",
                    microseconds(time), dumped(schedule.topology.space(space).name), bytes));
  }
  // Parallel links have one name, and so one counter for them all.
  std::map<std::string, double> totals;
  std::map<topo::ResourceId, double> rates;
  for (const auto& [time, resource, rate] : timeline.rates) {
    const std::string name = topo::name_of(schedule.topology.graph(), resource);
    const double total = totals[name] += rate - std::exchange(rates[resource], rate);
    add(fmt::format(R"("ph":"C","pid":1,"ts":{:.3f},"name":{},"args":{{"GB/s":{:.6f}}})",
                    microseconds(time), dumped(name), std::max(0.0, total / 1e9)));
  }
  return text + "\n]}\n";
}

}  // namespace memspace::cli
