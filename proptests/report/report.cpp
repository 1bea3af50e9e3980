#include "proptests/report/report.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>

namespace memspace {

std::vector<const Finding*> Report::failures() const {
  std::vector<const Finding*> found;
  for (const Finding& finding : findings) {
    if (!finding.accepted_because) found.push_back(&finding);
  }
  return found;
}

bool Report::saw(const KnownFailure& entry) const {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return entry.has_cause(finding.cause) &&
           (!entry.is_narrowed() || finding.accepted_because == entry.reason);
  });
}

// A campaign has to check a copy. One program may be about anything, a known failure included.
bool Report::checked_enough() const {
  return one_program ? coverage.checked_anything() || !findings.empty() : coverage.checked_a_copy();
}

bool Report::passed() const {
  return failures().empty() && checked_enough() && !interrupted && !stopped;
}

std::uint64_t Report::times_failed(Rule rule, bool accepted_too) const {
  std::uint64_t count = 0;
  for (const Finding& finding : findings) {
    if (finding.rule != rule || (finding.accepted_because && !accepted_too)) continue;
    count += std::max<std::uint64_t>(finding.cases, 1);
  }
  return count;
}

// Tracing may move the blame to a rule that the judge did not count.
std::uint64_t Report::times_exercised(Rule rule) const {
  return std::max(coverage.rules[index_of(rule)], times_failed(rule, true));
}

std::string Report::why_unexercised(const std::string& rule_or_kinds) const {
  const auto found = why_not.find(rule_or_kinds);
  if (found != why_not.end()) return found->second;
  const Setting seen{.withheld = coverage.omitted & ~coverage.shown};
  const std::optional<Rule> rule = find_rule(rule_or_kinds);
  return (rule ? why_unobservable(*rule, seen) : std::nullopt).value_or("no case came to it");
}

void Report::add(const Finding& finding) {
  const auto place = std::find_if(findings.begin(), findings.end(), [&](const Finding& other) {
    return other.key() >= finding.key();
  });
  if (place == findings.end() || place->key() != finding.key()) {
    findings.insert(place, finding);
    return;
  }
  // The earliest case stands for the cause, however the campaign was split.
  const std::uint64_t cases = place->cases + finding.cases;
  Variety variety = place->variety;
  variety.add(finding.variety);
  if (finding.first_case.value_or(UINT64_MAX) < place->first_case.value_or(UINT64_MAX)) {
    *place = finding;
  }
  place->cases = cases;
  place->variety = std::move(variety);
}

void Report::add_variety(const Finding& alike) {
  const auto found = std::ranges::find(findings, alike.key(), &Finding::key);
  if (found != findings.end()) found->variety.add(alike.variety);
}

void Report::absorb(const Report& part) {
  coverage += part.coverage;
  seconds = std::max(seconds, part.seconds);
  interrupted = interrupted || part.interrupted;
  if (!stopped) stopped = part.stopped;
  unpublished_files.insert(unpublished_files.end(), part.unpublished_files.begin(),
                           part.unpublished_files.end());
  replayed = std::max(replayed, part.replayed);
  for (const Finding& finding : part.findings) add(finding);
  for (const auto& [what, count] : part.differences) differences[what] += count;
}

void Report::promote_side_findings() {
  for (const Finding& finding : std::vector{findings}) {
    for (const Finding& side : finding.while_shrinking) {
      if (side.fatal) add(side);
    }
  }
}

std::vector<KnownFailure> entries_for(const Report& report) {
  // The shrinker ends at this type if any will do.
  constexpr std::string_view plainest_type = "u8";
  const auto listed = [](const std::set<std::string>& seen, std::size_t most) {
    const bool narrows = seen.size() <= most && !seen.contains("") && !seen.contains("*");
    return narrows ? std::vector<std::string>{seen.begin(), seen.end()}
                   : std::vector<std::string>{};
  };
  std::vector<KnownFailure> entries;
  std::vector<std::pair<const Finding*, const Finding*>> faces;  // each with the first of its bug
  for (const Bug& bug : report.bugs()) {
    for (const Finding* face : bug) faces.emplace_back(face, bug.front());
  }
  for (const auto& [finding, first] : faces) {
    if (finding->rule == Rule::expect) continue;
    const Variety& seen = finding->variety;
    KnownFailure entry{finding->cause, first->message.substr(0, first->message.find('\n')),
                       listed(seen.messages, Variety::most_messages), listed(seen.vias, SIZE_MAX),
                       listed(seen.types, seen.types.contains(std::string{plainest_type}) ? 0 : 3)};
    const std::string release =
        finding->version.substr(0, finding->version.find_first_not_of("0123456789."));
    if (!release.empty() && release.front() != '.') {
      entry.versions = {release.substr(0, release.find_last_not_of('.') + 1)};
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string transfer_name(std::size_t index) {
  return fmt::format("{}>{}", to_string(static_cast<SpaceKind>(index / Coverage::space_kinds)),
                     to_string(static_cast<SpaceKind>(index % Coverage::space_kinds)));
}

Report merge_shards(const std::vector<Report>& reports, const std::vector<std::string>& names) {
  const auto campaign = [](const Report& r) {
    return std::tie(r.backend, r.topology, r.faults, r.seed, r.max_elements, r.cases_asked,
                    r.topology_digest, r.shard.count);
  };
  std::map<std::uint64_t, std::size_t> by_shard;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    if (campaign(reports[i]) != campaign(reports.front())) {
      throw InputError{fmt::format(
          "{} and {} differ in backend, topology, faults, seed, sizes, cases or number of shards; "
          "give the reports of one campaign",
          names.front(), names[i])};
    }
    const auto differ = [&](std::optional<std::string> Report::*field) {
      return reports[i].*field != reports.front().*field;
    };
    const char* difference = differ(&Report::flags)            ? "flags"
                             : differ(&Report::backend_digest) ? "what the backend declares"
                             : reports[i].known != reports.front().known ? "known failures"
                                                                         : nullptr;
    if (difference != nullptr) {
      throw InputError{
          fmt::format("{} and another report differ in {}; give the reports of one campaign",
                      names[i], difference)};
    }
    if (const Report& r = reports[i];
        r.passed() && r.cases_asked && r.flags && r.flags->find(" --time ") == std::string::npos) {
      const std::uint64_t due =
          *r.cases_asked / r.shard.count + (r.shard.index < *r.cases_asked % r.shard.count ? 1 : 0);
      if (r.coverage.cases != due) {
        throw InputError{fmt::format("{}: has {} cases, where {} were due; run that shard again",
                                     names[i], r.coverage.cases, due)};
      }
    }
    const auto [other, added] = by_shard.emplace(reports[i].shard.index, i);
    if (!added) {
      throw InputError{fmt::format("{} and {} are both shard {}; give each shard once",
                                   names[other->second], names[i], other->first)};
    }
  }
  const std::uint64_t count = reports.front().shard.count;
  for (std::uint64_t index = 0; index < count; ++index) {
    if (by_shard.contains(index)) continue;
    throw InputError{fmt::format(
        "shard {0}/{1} is missing ({2} of {1} are here); run it with --shard {0}/{1} --json", index,
        count, by_shard.size())};
  }
  Report whole = reports[by_shard[0]];
  for (const auto& [index, i] : by_shard) {
    const Report& shard = reports[i];
    if (index > 0) whole.absorb(shard);
    for (const std::string& line : shard.remarks.lines) {
      if (std::ranges::count(whole.remarks.lines, line) == 0) whole.remarks.lines.push_back(line);
    }
    if (!whole.stopped && !shard.checked_enough() && shard.failures().empty() &&
        !shard.interrupted) {
      whole.stopped = names[i] + ": this shard checked nothing; give each shard more cases";
    }
  }
  whole.shard = {};
  return whole;
}

}  // namespace memspace
