// Runs a schedule's tasks in simulated time.
#include <algorithm>
#include <map>
#include <queue>
#include <set>

#include "model/simulate/simulate.h"

namespace memspace::simulate {
namespace {

class MemoryMeter {
 public:
  MemoryMeter(const Topology& topology, Timeline& timeline, bool sampled)
      : topology_{topology},
        timeline_{timeline},
        sampled_{sampled},
        in_space_(topology.spaces().size()),
        in_memory_(in_space_.size()) {
    timeline.peak_bytes.resize(in_space_.size());
    timeline.peak_memory_bytes.resize(in_space_.size());
  }

  void charge(SpaceId space, std::uint64_t bytes, TaskId task, double now) {
    if (bytes == 0) return;
    const SpaceId memory = topology_.memory_of(space);
    std::uint64_t& total = in_memory_[index_of(memory)];
    if (__builtin_add_overflow(total, bytes, &total)) {
      throw InputError{"the buffers add up to over 2^64 bytes; make them smaller"};
    }
    in_space_[index_of(space)] += bytes;
    raise(timeline_.peak_bytes[index_of(space)], in_space_[index_of(space)]);
    raise(timeline_.peak_memory_bytes[index_of(memory)], total);
    if (!timeline_.overflow && total > topology_.space(memory).capacity.value_or(UINT64_MAX)) {
      timeline_.overflow = {task, memory, total, now};
    }
    sample(space, now);
  }

  void credit(SpaceId space, std::uint64_t bytes, double now) {
    if (bytes == 0) return;
    in_space_[index_of(space)] -= bytes;
    in_memory_[index_of(topology_.memory_of(space))] -= bytes;
    sample(space, now);
  }

 private:
  static void raise(std::uint64_t& peak, std::uint64_t value) { peak = std::max(peak, value); }
  void sample(SpaceId space, double now) {
    if (sampled_) timeline_.samples.push_back({now, space, in_space_[index_of(space)]});
  }

  const Topology& topology_;
  Timeline& timeline_;
  bool sampled_;
  std::vector<std::uint64_t> in_space_;
  std::vector<std::uint64_t> in_memory_;
};

class Simulation {
 public:
  Simulation(const Schedule& schedule, bool sampled)
      : schedule_{schedule},
        blocks_{schedule.blocks},
        memory_{schedule.topology, timeline_, sampled},
        links_{schedule.topology.graph(), sampled ? &timeline_.rates : nullptr},
        lanes_(schedule.lanes.size()),
        done_(schedule.tasks.size()) {
    timeline_.spans.resize(schedule.tasks.size());
    timeline_.lane_ends.resize(lanes_.size());
  }

  Timeline run() && {
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) ready_.insert(lane);
    do {
      // The caller goes first, so that what it frees at this moment is not counted twice.
      while (!ready_.empty()) try_next_task(ready_.extract(ready_.begin()).value());
    } while (advance_time());
    timeline_.seconds = now_;
    for (std::uint32_t i = 0; i < topo::resource_count(schedule_.topology.graph()); ++i) {
      timeline_.carried.push_back(links_.carried(topo::ResourceId{i}));
      timeline_.busy_seconds.push_back(links_.busy_seconds(topo::ResourceId{i}));
    }
    timeline_.approximate = links_.approximate();
    return std::move(timeline_);
  }

 private:
  struct LaneState {
    std::size_t next = 0;                // among its tasks; also how many are done
    std::size_t started = 0, ended = 0;  // of that task's transfers
  };
  // A lane in the high half, and one of its current task's transfers in the low half.
  using Tag = std::size_t;
  static constexpr int lane_shift = 32;
  using Alarm = std::pair<double, Tag>;

  TaskId current(std::size_t lane) const { return schedule_.lanes[lane].tasks[lanes_[lane].next]; }
  const Task& task_of(std::size_t lane) const { return schedule_.tasks[index_of(current(lane))]; }

  const Transfer& transfer_of(Tag tag) const {
    return task_of(tag >> lane_shift).transfers[static_cast<std::uint32_t>(tag)];
  }

  // The task, if there is one, whose end the lane must wait for.
  std::optional<TaskId> awaited_by(const Task& task) const {
    if (lanes_.front().next < task.issued_after)
      return schedule_.lanes.front().tasks[task.issued_after - 1];
    return task.waits_for && !done_[index_of(*task.waits_for)] ? task.waits_for : std::nullopt;
  }

  void try_next_task(std::size_t lane) {
    if (lanes_[lane].next == schedule_.lanes[lane].tasks.size()) return;
    const Task& task = task_of(lane);
    if (const auto other = awaited_by(task)) {
      waiting_.emplace(*other, lane);
      return;
    }
    timeline_.spans[index_of(current(lane))].start = now_;
    if (task.makes) {
      const Block& block = blocks_[index_of(*task.makes)];
      memory_.charge(block.space, block.bytes, current(lane), now_);
    }
    if (task.busy_seconds > 0) {
      alarms_.emplace(now_ + task.busy_seconds, lane << lane_shift);
    } else {
      continue_task(lane);
    }
  }

  // Starts the transfers whose turn it is, or ends the task if it has no more.
  void continue_task(std::size_t lane) {
    const Task& task = task_of(lane);
    LaneState& state = lanes_[lane];
    if (state.ended == task.transfers.size()) return finish_task(lane);
    const std::size_t until = task.at_once ? task.transfers.size() : state.ended + 1;
    while (state.started < until) begin_transfer(lane << lane_shift | state.started++);
  }

  void begin_transfer(Tag tag) {
    const TaskId task = current(tag >> lane_shift);
    const auto [path, bytes, rows] = transfer_of(tag);
    for (std::size_t leg = 1; leg < path->legs.size(); ++leg) {
      memory_.charge(path->legs[leg].from, topo::Path::staging_bytes(bytes), task, now_);
    }
    if (!path->rate && !timeline_.unknown_speed) timeline_.unknown_speed = {task, path};
    if (rows > 1 && path->row_overhead == 0 && !timeline_.free_rows) timeline_.free_rows = task;
    alarms_.emplace(now_ + path->lead_time(bytes, rows), tag);
  }

  void end_transfer(Tag tag) {
    const auto [path, bytes, rows] = transfer_of(tag);
    for (std::size_t leg = 1; leg < path->legs.size(); ++leg) {
      memory_.credit(path->legs[leg].from, topo::Path::staging_bytes(bytes), now_);
    }
    ++lanes_[tag >> lane_shift].ended;
    continue_task(tag >> lane_shift);
  }

  // A busy time or a transfer's lead time is over.
  void on_alarm(Tag tag) {
    const std::size_t lane = tag >> lane_shift;
    if (lanes_[lane].started == 0) return continue_task(lane);
    const Transfer& transfer = transfer_of(tag);
    if (!transfer.path->rate) return end_transfer(tag);
    links_.start(now_, *transfer.path, static_cast<double>(transfer.bytes), tag);
  }

  void finish_task(std::size_t lane) {
    const TaskId id = current(lane);
    for (const BlockId held : task_of(lane).holds) {
      Block& block = blocks_[index_of(held)];
      if (--block.holders == 0) memory_.credit(block.space, block.bytes, now_);
    }
    done_[index_of(id)] = true;
    timeline_.spans[index_of(id)].end = timeline_.lane_ends[lane] = now_;
    lanes_[lane] = {.next = lanes_[lane].next + 1};
    ready_.insert(lane);
    while (const auto waiter = waiting_.extract(id)) ready_.insert(waiter.mapped());
  }

  // Moves to the next moment at which something ends, and ends all that does then.
  bool advance_time() {
    const std::optional<double> arrival = links_.next_finish();
    if (!arrival && alarms_.empty()) return false;
    now_ = alarms_.empty() ? *arrival
                           : std::min(alarms_.top().first, arrival.value_or(alarms_.top().first));
    if (arrival == now_) {
      arrived_.clear();
      links_.finish_next(arrived_);
      for (const Tag tag : arrived_) end_transfer(tag);
    }
    while (!alarms_.empty() && alarms_.top().first <= now_ * (1 + topo::same_moment)) {
      const Tag tag = alarms_.top().second;
      alarms_.pop();
      on_alarm(tag);
    }
    return true;
  }

  const Schedule& schedule_;
  std::vector<Block> blocks_;
  Timeline timeline_;
  MemoryMeter memory_;
  topo::LinkSharing links_;
  std::vector<LaneState> lanes_;
  std::vector<bool> done_;
  double now_ = 0;
  std::set<std::size_t> ready_;
  std::multimap<TaskId, std::size_t> waiting_;
  std::priority_queue<Alarm, std::vector<Alarm>, std::greater<>> alarms_;
  std::vector<Tag> arrived_;
};

}  // namespace

Timeline run(const Schedule& schedule, bool sampled) { return Simulation{schedule, sampled}.run(); }

}  // namespace memspace::simulate
