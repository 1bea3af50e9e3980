// What a campaign found, and the forms in which it is told.
#pragma once

#include <memspace/backend.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/judge/verdict.h"
#include "model/program.h"
#include "proptests/report/bugs.h"
#include "proptests/report/known.h"

namespace memspace {

// One cause of failure, however many cases showed it.
struct Finding {
  std::string backend;
  Rule rule{};
  std::string cause;
  std::string message;
  std::uint64_t cases = 0;                  // that showed it
  std::optional<std::uint64_t> first_case;  // absent if only a saved program did
  std::string program;                      // its text, which replays by itself
  std::uint64_t ops = 0;
  int reproduced = 0, replays = 0;
  double seconds = 0;  // into the campaign at which it first showed
  std::string file, replay_command;
  std::optional<std::string> accepted_because;  // from the known file
  int line = 0;                                 // of `file`, if a program as it stands showed it
  bool fatal = false;                           // a crash or a hang
  // What else went wrong while it was traced and shrunk. Most are other faces of the same bug.
  std::vector<Finding> while_shrinking;
  std::string via, type, version;  // as in Symptom
  Variety variety;
  Trigger trigger;
  Script script;
  std::string script_file;
  // Scripts are slow to write, so that waits until the campaign has chosen its findings.
  std::function<Script()> write_script;

  auto key() const { return std::tie(rule, cause, backend, accepted_because); }
};

// Case n belongs to shard n % count.
struct Shard {
  std::uint64_t index = 0, count = 1;
};

struct Report {
  std::string backend;  // for a comparison, "A vs B"
  std::string topology;
  std::vector<std::string> faults;
  std::uint64_t seed = 0;
  std::optional<std::int64_t> max_elements;
  std::optional<std::uint64_t> cases_asked;  // of all shards together
  std::string topology_digest;               // tells apart topologies of one name
  // Of the backend's own topology and what it declares, and the flags that set it up. Reports of
  // the first release have neither.
  std::optional<std::string> backend_digest, flags;
  bool one_program = false;  // as it stands, and not a campaign
  Shard shard;
  Remarks remarks;

  Coverage coverage;
  double seconds = 0;
  bool interrupted = false;
  std::optional<std::string> stopped;  // why it ended early or cannot pass, if no failure says
  std::uint64_t replayed = 0;          // saved programs
  std::vector<Finding> findings;
  std::vector<KnownFailure> known;
  // Why a rule, or "KIND>KIND" of spaces, cannot be exercised here.
  std::map<std::string, std::string> why_not;
  // Where two backends were both right and chose differently, and how often.
  std::map<std::string, std::uint64_t> differences;
  std::vector<std::string> unpublished_files;  // saved while the campaign ran

  std::vector<const Finding*> failures() const;  // those not accepted
  std::vector<Bug> bugs() const { return bugs_among(failures()); }
  bool saw(const KnownFailure& entry) const;
  // The cases that failed under a rule, and the times that it was exercised, which are no fewer.
  std::uint64_t times_failed(Rule rule, bool accepted_too) const;
  std::uint64_t times_exercised(Rule rule) const;
  bool checked_enough() const;
  bool passed() const;
  std::string why_unexercised(const std::string& rule_or_kinds) const;

  void add(const Finding& finding);
  // Of a failure that counts as no case, to the finding that it is like.
  void add_variety(const Finding& alike);
  // Takes in another part of the same campaign.
  void absorb(const Report& part);
  // A crash or a hang that showed while shrinking becomes a finding of its own.
  void promote_side_findings();
};

// "device>pinned_host", for a position in Coverage::transfers.
std::string transfer_name(std::size_t index);

// Joins the reports of all the shards of one campaign. `names` are for errors. Throws InputError.
Report merge_shards(const std::vector<Report>& reports, const std::vector<std::string>& names);

std::string to_text(const Report& report, bool color);
// For one program as it stands. `steps` tells what its ops saw.
std::string replay_text(const Report& report, const std::string& steps, bool color);
std::string to_text(const Finding& finding, bool color);
std::string to_json(const Report& report);
Report report_from_json(std::string_view text, const std::string& origin);  // throws InputError
// All of a report on one line, for another process of the same campaign.
std::string to_job_message(const Report& report);
Report from_job_message(std::string_view line);
std::string to_junit(const Report& report);
// For each failure, the narrowest entry that accepts all the cases that showed it. Those of one
// bug come together, with one reason.
std::vector<KnownFailure> entries_for(const Report& report);

// The program's text, headed by the failure, with the steps to look at marked.
std::string annotated(const Program& program, const std::string& topology_name,
                      const Finding& finding, StepIndex blamed, StepIndex seen_at);
// The numbers of the lines that are so marked.
std::vector<int> marked_lines(std::string_view program);

}  // namespace memspace
