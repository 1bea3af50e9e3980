// Routes and runs an all-to-all with no program text: the simulation's engine alone.
#include <fmt/core.h>

#include <random>

#include "model/simulate/simulate.h"
#include "topology/routes.h"

int main(int argc, char** argv) try {
  using namespace memspace;
  if (argc < 2 || argc > 3 || (argc == 3 && std::string_view{argv[2]} != "uneven"))
    throw InputError{"usage: memspace-all-to-all-bench TOPOLOGY [uneven]"};
  constexpr std::uint64_t part = 16'000'000;  // bytes; if uneven, at random up to twice as many
  std::mt19937_64 dice{1};
  simulate::Schedule schedule{Topology::load(argv[1])};
  std::vector<Device> devices = schedule.topology.devices();
  std::erase_if(devices, [](const Device& device) { return device.kind == "cpu"; });
  for (const Device& from : devices) {
    const auto lane = static_cast<simulate::LaneId>(schedule.lanes.size());
    schedule.lanes.push_back({from.name, {static_cast<simulate::TaskId>(schedule.tasks.size())}});
    auto& task = schedule.tasks.emplace_back(simulate::Task{.lane = lane, .at_once = true});
    for (const Device& to : devices) {
      const std::uint64_t bytes = part + (argc == 3 ? dice() % part : 0);
      task.transfers.push_back(
          {&schedule.topology.graph().router->fastest(from.default_space, to.default_space, bytes),
           bytes});
    }
  }
  const simulate::Timeline timeline = simulate::run(schedule);
  fmt::print("{} transfers: {:.6g} s{}\n", devices.size() * devices.size(), timeline.seconds,
             timeline.approximate ? ", approximate" : "");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
