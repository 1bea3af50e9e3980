// Turns ops into tasks. The reference model says what is valid and what each op makes.
#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "model/reference/traits.h"
#include "model/simulate/races.h"
#include "model/simulate/simulate.h"
#include "model/simulate/traffic.h"
#include "model/text/text.h"
#include "topology/routes.h"
#include "topology/support/every.h"

namespace memspace::simulate {
namespace {

using reference::Plan;
using reference::Role;
using reference::Sharing;

constexpr std::size_t max_simulated_names = 1 << 20;  // each can take 700 bytes

// Everything but the orderings that no op spells out. Faces of one memory share storage.
Capabilities simulated_capabilities(const Topology& topology) {
  constexpr std::size_t most_faces = 32;
  Capabilities capabilities = Capabilities::all(latest_level());
  capabilities.set(Feature::export_order, Support::undefined);
  capabilities.set(Feature::destination_order, Support::undefined);
  std::map<SpaceId, std::vector<SpaceId>> faces;
  for (const SpaceId id : every<SpaceId>(topology.spaces().size())) {
    auto& earlier = faces[topology.memory_of(id)];
    for (const SpaceId other : earlier)
      capabilities.allow_sharing(other, id).allow_sharing(id, other);
    if (earlier.size() < most_faces) earlier.push_back(id);
  }
  return capabilities;
}

class Lowering {
 public:
  explicit Lowering(const Topology& topology)
      : schedule_{topology},
        capabilities_{simulated_capabilities(topology)},
        races_{topology, capabilities_},
        operands_{1} {}

  void add(const Step& step, std::string_view text, const Program& program) {
    if (step.expectation) {
      ++schedule_.expectations;
      // `expect usage` waits for everything.
      if (spec_of(step.op.kind()).action != reference::Action::show_usage) return;
    }
    if (step.op.fail != 0) throw InputError{"no failure is simulated; remove fail="};
    if (program.labels.size() > max_simulated_names) {
      throw InputError{fmt::format("the program binds over {} names; simulate fewer rounds",
                                   max_simulated_names)};
    }
    step_ = &step;
    text_ = text;
    const Plan plan = plan_of(step.op);
    ++schedule_.ops;
    if (races_.check(step)) ++schedule_.ops_checked_for_races;
    if (!add_ordering(step.op, plan, program)) add_work(step.op, plan);
  }

  Schedule finish() && { return std::move(schedule_); }

 private:
  struct Live {
    Role role = Role::buffer;
    SpaceId space{};
    BlockId block{};
    std::int64_t offset = 0;
    std::shared_ptr<const Shape> shape;
    Features traits;              // beyond those of its shape
    LaneId lane{};                // of a queue
    std::optional<TaskId> after;  // of an event
  };

  // The model's ledger forgets nothing, so it is given one op's operands at a time.
  Plan plan_of(const Op& op) {
    operands_.clear();
    const reference::HoldId hold = operands_.add(reference::Hold{});
    std::map<BlockId, reference::StorageId> storages;
    for_each_operand(op, [&](Name name) {
      const auto found = live_.find(name);
      if (found == live_.end())
        throw InputError{"the op uses a freed or consumed name; move the free below it"};
      if (operands_.find(name) != nullptr) return;
      const Live& live = found->second;
      reference::Entry entry{.name = name,
                             .role = live.role,
                             .space = live.space,
                             .offset = live.offset,
                             .hold = hold};
      if (live.shape) {
        entry.shape = *live.shape;
        entry.traits = reference::traits_of(entry.shape) | live.traits;
        entry.storage =
            storages.try_emplace(live.block, operands_.add(reference::Storage{})).first->second;
      }
      const reference::Entry& bound = operands_.bind(std::move(entry));
      if (live.shape) operands_.storage(bound.storage).names = names_[index_of(live.block)];
    });
    Plan plan = reference::plan_placement(op, operands_, schedule_.topology, capabilities_);
    if (plan.objection && plan.positions && plan.positions.array->shape.type == Type::pred) {
      throw InputError{fmt::format(
          "a simulation holds no values, so it takes a mask to be all true, and then {}; give a "
          "list of positions instead",
          plan.objection->why)};
    }
    if (plan.objection)
      throw InputError{
          fmt::format("a backend would refuse the op: {}; correct it", plan.objection->why)};
    return plan;
  }

  LaneId lane_of(const Op& op) const { return op.queue ? live_.at(*op.queue).lane : caller; }

  std::optional<TaskId> last_on(LaneId lane) const {
    const auto& tasks = schedule_.lanes[index_of(lane)].tasks;
    return tasks.empty() ? std::nullopt : std::optional{tasks.back()};
  }

  Task& new_task(LaneId lane) {
    const auto issued_after = static_cast<std::uint32_t>(schedule_.lanes.front().tasks.size());
    schedule_.lanes[index_of(lane)].tasks.push_back(static_cast<TaskId>(schedule_.tasks.size()));
    schedule_.texts += text_;
    if (lane != caller) unsynced_.insert(lane);
    return schedule_.tasks.emplace_back(Task{.lane = lane,
                                             .line = step_->line,
                                             .issued_after = issued_after,
                                             .text_end = schedule_.texts.size()});
  }

  void wait(LaneId lane, std::optional<TaskId> other) {
    if (other) new_task(lane).waits_for = other;
  }

  bool add_ordering(const Op& op, const Plan& plan, const Program& program) {
    const std::optional<Role> makes = spec_of(op.kind()).makes;
    if (makes == Role::queue) {
      live_[*op.result] = {.role = Role::queue,
                           .lane = static_cast<LaneId>(schedule_.lanes.size())};
      schedule_.lanes.push_back({program.labels[index_of(*op.result)]});
    } else if (makes == Role::event) {
      live_[*op.result] = {.role = Role::event, .after = last_on(lane_of(op))};
    } else if (plan.wait && plan.wait->awaited) {
      const Live& awaited = live_.at(*plan.wait->awaited);
      wait(lane_of(op), awaited.role == Role::queue ? last_on(awaited.lane) : awaited.after);
    } else if (plan.wait) {
      for (const LaneId lane : std::exchange(unsynced_, {})) wait(caller, last_on(lane));
    } else {
      return false;
    }
    return true;
  }

  void hold(Task& task, BlockId block) {
    task.holds.push_back(block);
    ++schedule_.blocks[index_of(block)].holders;
  }

  void transfer(Task& task, SpaceId from, SpaceId to, Traffic traffic) const {
    if (traffic.bytes == 0) return;
    const topo::Path& path = schedule_.topology.graph().router->fastest(from, to, traffic.bytes);
    task.transfers.push_back({&path, traffic.bytes, traffic.rows});
  }

  void add_transfers(Task& task, const Plan& plan, Sharing sharing) const {
    const reference::Region& source = plan.source();
    const SpaceId host = schedule_.topology.host_space();
    if (plan.action == reference::Action::fill) {
      const SpaceId space = plan.target().array->space;
      transfer(task, space, space, traffic_of_fill(plan.target(), schedule_.topology));
    } else if (plan.target()) {
      transfer(task, source.array->space, plan.target().array->space,
               traffic_of_copy(source, plan.target()));
    } else if (const reference::Result* result = plan.result()) {
      for (const reference::Region& each : plan.sources) {
        if (sharing == Sharing::fresh || &each != &source)
          transfer(task, each.array->space, result->space, traffic_of_copy(each, result->shape));
      }
    } else if (plan.reads && source.array->space != host) {
      transfer(task, source.array->space, host, traffic_of_read(source));
    }
  }

  void bind_result(Task& task, const Op& op, const Plan& plan, const reference::Choice& choice) {
    if (!last_shape_ || *last_shape_ != *choice.shape)
      last_shape_ = std::make_shared<Shape>(*choice.shape);
    const Role role = plan.result()->role;
    Live made{.role = role,
              .space = plan.result()->space,
              .shape = last_shape_,
              .traits = plan.result()->traits};
    if (choice.sharing == Sharing::fresh) {
      // The caller's own memory is charged to no space.
      const std::int64_t bytes = role == Role::host ? 0 : byte_size(*choice.shape);
      task.makes = made.block = static_cast<BlockId>(schedule_.blocks.size());
      schedule_.blocks.push_back({.space = made.space, .bytes = static_cast<std::uint64_t>(bytes)});
      names_.push_back(0);
      hold(task, made.block);
    } else {
      made.block = live_.at(plan.source().array->name).block;
      if (plan.action != reference::Action::view)
        made.traits |= reference::inherited_from(plan.source().array->traits);
      made.offset = plan.source().array->offset + plan.result()->offset;
    }
    ++names_[index_of(made.block)];
    ++schedule_.blocks[index_of(made.block)].holders;
    if (plan.in_place) let_go(plan.dropped->name);
    live_[*name_bound_by(op)] = std::move(made);
  }

  void add_work(const Op& op, const Plan& plan) {
    Task& task = new_task(lane_of(op));
    for_each_operand(op, [&](Name name) {
      if (live_.at(name).shape) hold(task, live_.at(name).block);
    });
    task.busy_seconds = plan.busy_seconds;
    const reference::Choice choice = cheapest_choice(plan);
    add_transfers(task, plan, choice.sharing);
    if (plan.result()) bind_result(task, op, plan, choice);
    if (plan.dropped != nullptr && !plan.in_place) let_go(plan.dropped->name);
  }

  void let_go(Name name) {
    const Live dropped = std::move(live_.extract(name).mapped());
    if (!dropped.shape) return;
    --names_[index_of(dropped.block)];
    --schedule_.blocks[index_of(dropped.block)].holders;  // the task holds it until it has run
  }

  Schedule schedule_;
  Capabilities capabilities_;
  RaceCheck races_;
  reference::Ledger operands_;
  std::unordered_map<Name, Live> live_;
  std::vector<int> names_;  // that are alive, by block
  std::set<LaneId> unsynced_;
  std::shared_ptr<const Shape> last_shape_;
  const Step* step_ = nullptr;
  std::string_view text_;
};

}  // namespace

Schedule read_schedule(std::string_view text, const std::string& origin, const Topology& topology,
                       const Parameters& parameters) {
  Parameters of_program, of_topology;
  for (const auto& [name, value] : parameters) {
    if (topo::has_parameter(topology, name)) of_topology[name] = value;
    if (!of_topology.contains(name) || program_has_parameter(text, name)) of_program[name] = value;
  }
  const Topology machine = topo::with_parameters(topology, of_topology);
  Lowering lowering{machine};
  for_each_step(text, origin, machine, of_program,
                [&](const Step& step, std::string_view line, const Program& program) {
                  lowering.add(step, line, program);
                });
  Schedule schedule = std::move(lowering).finish();
  if (schedule.ops == 0) throw InputError{origin + ": has no ops; write one a line"};
  return schedule;
}

}  // namespace memspace::simulate
