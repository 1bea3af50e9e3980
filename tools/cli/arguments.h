// Values of flags that need parsing or checking. Each throws InputError.
#pragma once

#include <cstdint>
#include <string>

#include "proptests/report/report.h"

namespace memspace::cli {

// The value, if it is from 1 to `most`.
std::uint64_t within(const char* flag, std::uint64_t value, std::uint64_t most);

// "10s", "5min"; a bare number is seconds.
double positive_seconds(const std::string& flag, const std::string& text);

// "I/N". If the text is empty, the place of this process among Slurm's or MPI's tasks.
Shard shard_from(const std::string& text);

}  // namespace memspace::cli
