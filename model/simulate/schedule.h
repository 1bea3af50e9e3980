// A program reduced to what takes time or memory, in a form small enough for millions of ops.
#pragma once

#include <boost/container/small_vector.hpp>

#include <deque>

#include "topology/path.h"

namespace memspace::simulate {

enum class TaskId : std::uint32_t {};
enum class BlockId : std::uint32_t {};
enum class LaneId : std::uint32_t {};

// The caller's thread. Every other lane is a queue.
inline constexpr LaneId caller{0};

// Storage, charged from the start of the task that makes it to the end of the last that holds it.
struct Block {
  SpaceId space{};
  std::uint32_t holders = 0;  // tasks, and names that are never dropped
  std::uint64_t bytes = 0;
};

struct Transfer {
  const topo::Path* path = nullptr;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 1;  // pieces with gaps between them
};

struct Task {
  LaneId lane{};
  int line = 0;
  std::uint32_t issued_after = 0;  // how many tasks the caller has finished before it can start
  std::optional<TaskId> waits_for;
  std::optional<BlockId> makes;
  bool at_once = false;  // its transfers all start together
  double busy_seconds = 0;
  boost::container::small_vector<Transfer, 1> transfers;  // one after the other, unless at_once
  boost::container::small_vector<BlockId, 2> holds;
  std::size_t text_end = 0;  // in Schedule::texts
};

struct Lane {
  std::string name;
  std::vector<TaskId> tasks;
};

struct Schedule {
  Topology topology;
  std::deque<Task> tasks;
  std::vector<Block> blocks;
  std::vector<Lane> lanes{{"caller"}};
  std::string texts;
  std::uint64_t ops = 0;
  std::uint64_t ops_checked_for_races = 0;
  std::uint64_t expectations = 0;  // passed over, since there are no contents

  // The line of the program that it comes from, expanded.
  std::string_view text_of(TaskId task) const {
    const std::size_t start = index_of(task) == 0 ? 0 : tasks[index_of(task) - 1].text_end;
    return std::string_view{texts}.substr(start, tasks[index_of(task)].text_end - start);
  }
};

}  // namespace memspace::simulate
