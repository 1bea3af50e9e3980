#include "tools/cli/arguments.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <array>
#include <cstdlib>

#include "topology/support/arithmetic.h"
#include "topology/support/words.h"

namespace memspace::cli {
namespace {

constexpr double longest_time = 366 * 24 * 3600.0;
constexpr std::uint64_t most_shards = 1 << 20;

std::optional<std::uint64_t> variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? std::nullopt : parse_number<std::uint64_t>(text);
}

Shard slurm_array_shard() {
  const auto id = variable("SLURM_ARRAY_TASK_ID");
  const auto count = variable("SLURM_ARRAY_TASK_COUNT");
  if (!id || !count) return {};
  const std::uint64_t step =
      std::max<std::uint64_t>(variable("SLURM_ARRAY_TASK_STEP").value_or(1), 1);
  const std::uint64_t first = variable("SLURM_ARRAY_TASK_MIN").value_or(0);
  const std::uint64_t last = variable("SLURM_ARRAY_TASK_MAX").value_or(first + (*count - 1) * step);
  if ((last - first) / step + 1 != *count) {
    throw InputError{"the tasks of this Slurm array are not evenly numbered; give --shard I/N"};
  }
  return {(*id - first) / step, *count};
}

// A batch script has SLURM_NTASKS though it is one process, so only a step's count is trusted.
Shard task_shard() {
  constexpr std::array<std::array<const char*, 2>, 3> launchers{
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
  for (const auto& [rank, size] : launchers) {
    if (variable(rank) && variable(size)) return {*variable(rank), *variable(size)};
  }
  return {};
}

// As I/N.
std::string launched_shard() {
  const Shard array = slurm_array_shard();
  const Shard task = task_shard();
  return fmt::format("{}/{}", array.index * task.count + task.index, array.count * task.count);
}

}  // namespace

std::uint64_t within(const char* flag, std::uint64_t value, std::uint64_t most) {
  if (value >= 1 && value <= most) return value;
  throw InputError{fmt::format("{} cannot be {}; give a number from 1 to {}", flag, value, most)};
}

double positive_seconds(const std::string& flag, const std::string& text) {
  try {
    const bool bare = text.find_first_not_of("0123456789.") == std::string::npos;
    const double seconds = parse_seconds(bare ? text + "s" : text);
    if (seconds > 0 && seconds <= longest_time) return seconds;
    throw InputError{
        fmt::format("'{}' is out of range; give a time above 0 and within a year", text)};
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}: {}", flag, error.what())};
  }
}

Shard shard_from(const std::string& text) {
  const std::string given = text.empty() ? launched_shard() : text;
  const auto slash = given.find('/');
  const auto index = parse_number<std::uint64_t>(given.substr(0, slash));
  const auto count = parse_number<std::uint64_t>(given.substr(slash + 1));
  if (slash == given.npos || !index || !count || *count == 0 || *count > most_shards ||
      *index > *count) {
    throw InputError{
        fmt::format("--shard cannot be '{}'; give I/N, with I from 0 to N-1 or from 1 to N, such "
                    "as 0/4, and N at most {}",
                    given, most_shards)};
  }
  // Shard N is shard 0, so both ways of counting cover a campaign exactly.
  return {*index % *count, *count};
}

}  // namespace memspace::cli
