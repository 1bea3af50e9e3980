// A campaign: many generated programs on a backend, with each cause of failure shrunk once.
#pragma once

#include <memspace/backend.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "proptests/report/report.h"

namespace memspace {

// A backend under test. It is only ever made in a worker process.
struct Subject {
  std::string name;
  BackendFactory make;
  std::string replay_flags;         // that `memspace run` needs to get the same backend
  bool is_another_process = false;  // so a worker that dies outside a call of it is memspace's bug
  bool restarts_itself = false;     // after a crash, sooner than a new worker could
};

struct ProgramFile {
  std::string name, text;
  std::string flags;  // that `memspace run` needs to read it the same way, each after a blank
};

struct Campaign {
  // One; or two, which then get the same programs, and have their choices compared.
  std::vector<Subject> subjects;
  std::vector<std::string> faults;  // that `make` plants, for the report to name
  // If absent, random ones. A backend that reports its own gets neither.
  std::optional<Topology> topology;
  std::string topology_flag;          // " --topology T", if that gave it
  std::string shipped_topology_name;  // if it is one, so that a saved program need not hold it
  std::uint64_t seed = 1;
  std::optional<std::int64_t> max_elements;

  // It ends at the first of these.
  std::optional<std::uint64_t> cases;  // of all shards together
  std::optional<double> seconds;
  bool stop_at_first_failure = false;

  Shard shard;
  unsigned jobs = 1;
  std::optional<unsigned> jobs_on_cpus;  // instead, if the backend turns out to have only CPUs
  double op_timeout = 2;                 // seconds
  std::optional<double> shrink_seconds;  // for each cause; if absent, 5 to 20
  std::vector<KnownFailure> known;
  std::string known_file;
  std::string out_folder;          // where failures are saved; if empty, nowhere
  std::vector<ProgramFile> saved;  // to run first
  // Called a few times a second.
  std::function<void(const Coverage& so_far, std::uint64_t failing_cases)> on_progress;
};

// Sets the topology to a file or a shipped name. Throws InputError.
void use_topology(Campaign& campaign, const std::string& file_or_name);

// Saves failures in the folder, and first replays those that it holds. Throws InputError. In
// saving.cpp.
void use_out_folder(Campaign& campaign, const std::string& folder);

// Throws InputError or Unavailable if a backend does not start. Whatever ends it later, SIGINT and
// SIGTERM included, it returns what it has.
Report run_campaign(const Campaign& asked);

// Reads a known-failures file. Throws InputError. In known.cpp.
std::vector<KnownFailure> load_known_failures(const std::string& file);
// Appends those that the file lacks, and makes it if it is missing. Likewise.
void add_known_failures(const std::string& file, const std::vector<KnownFailure>& entries);

// Tells one text from another in a few characters.
std::string digest_of(std::string_view text);

// The text as one word of a shell command. In saving.cpp.
std::string shell_word(const std::string& text);

}  // namespace memspace
