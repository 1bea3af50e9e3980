// The part of the judge that takes a sharded array apart, so that each buffer is judged as any is.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/judge/judge.h"
#include "topology/support/lists.h"

namespace memspace::judging {

using reference::Way;

void Judge::place_failures_on(DeviceId device, std::size_t from) {
  for (Failure& failure : std::span{failures_}.subspan(from)) {
    failure.claim.device = topology().device(device).name;
    if (failure.evidence != Evidence::values)
      failure.message = fmt::format("on {}: {}", failure.claim.device, failure.message);
  }
}

std::optional<std::vector<const ShardReport*>> Judge::reports_for(
    const std::vector<DeviceId>& devices, const Outcome& outcome, StepIndex made) {
  if (outcome.shards.empty()) return std::vector<const ShardReport*>(devices.size());
  std::map<DeviceId, const ShardReport*> by_device;
  for (const ShardReport& report : outcome.shards) by_device[report.device] = &report;
  auto reports = transformed(devices, [&](DeviceId device) { return by_device[device]; });
  if (outcome.shards.size() == devices.size() && std::ranges::count(reports, nullptr) == 0)
    return reports;
  const auto names = [&](std::vector<DeviceId> ids) {
    std::ranges::sort(ids);
    return fmt::to_string(fmt::join(transformed(ids,
                                                [&](DeviceId id) {
                                                  return index_of(id) < topology().devices().size()
                                                             ? topology().device(id).name
                                                             : "?";
                                                }),
                                    ", "));
  };
  Claim held = claim_of_result("devices");
  held.space = names(devices);
  fail({Aspect::tiling, made},
       fmt::format("expected shards on {}, got them on {}", held.space,
                   names(transformed(outcome.shards, &ShardReport::device)))) = held;
  return std::nullopt;
}

bool Judge::check_start(const ShardReport* report, const Window& window, StepIndex made) {
  if (report == nullptr || !report->start || *report->start == window.start ||
      element_count(window.size) == 0) {
    return true;
  }
  Claim starts = claim_of_result("start");
  starts.index = window.start;
  fail({Aspect::tiling, made},
       fmt::format("expected the shard to start at [{}], got [{}]", fmt::join(window.start, ","),
                   fmt::join(*report->start, ","))) = starts;
  return false;
}

// The way whose address the backend gives. Where addresses do not tell, it may have taken any in
// which the layout fits, and none of that storage can be written any more.
Way Judge::way_taken(const std::vector<Way>& ways, const Description* got) {
  std::vector<const Way*> possible;
  for (const Way& way : ways) {
    if (way.source == nullptr) continue;
    const auto base = ledger().storage(way.source->storage).address;
    if (got != nullptr && got->address && base) {
      if (*got->address == *base + way.source->offset + way.offset) return way;
    } else if (got == nullptr || !got->layout_known || equivalent(got->shape, way.shape)) {
      possible.push_back(&way);
    }
  }
  const auto fresh = std::ranges::find(ways, nullptr, &Way::source);
  if (ways.size() == 1 || possible.empty()) return fresh != ways.end() ? *fresh : ways.front();
  lifetimes_known_ = false;
  std::erase_if(possible,
                [](const Way* way) { return way->sharing != reference::Sharing::shared; });
  for (const Way* way : possible) machine_.freeze(way->source->storage);
  return possible.empty() ? *fresh : *possible.front();
}

bool Judge::judge_part(const Op& op, const Plan& plan, const Description* got,
                       reference::Choice& choice) {
  const reference::Part& part = plan.parts[choice.parts.size()];
  if (got != nullptr && !check_description(*got, part.shape, part.space, step_)) return false;
  Way way = way_taken(ways_to_make(plan, choice, ledger(), machine_.capabilities()), got);
  if (way.sharing == reference::Sharing::taken && plan.result()->layout_open &&
      byte_size(got->shape) == byte_size(way.shape)) {
    way.shape = got->shape;
  }
  Outcome own;
  if (got != nullptr) own.description = *got;
  const Plan alone = plan_of_part(plan, part, way);
  const std::optional<reference::Choice> chosen = judge_result(alone, own);
  if (!chosen) return false;
  if (chosen->sharing == reference::Sharing::fresh) way = {part.shape};
  // An empty shard may hold what the others share.
  if (element_count(part.shape.dims) == 0 && plan.mode.value_or(Mode::copy) != Mode::copy)
    lifetimes_known_ = false;
  machine_.bind_part(op, plan, way, *chosen->shape, chosen->address, step_, choice);
  return true;
}

std::optional<reference::Choice> Judge::judge_parts(const Op& op, const Plan& plan,
                                                    const Outcome& outcome) {
  const Description* whole = outcome.description ? &*outcome.description : nullptr;
  if (!check_consumption(plan, outcome)) return std::nullopt;
  reference::Choice choice{.source_kept = outcome.source_kept};
  if (!op.sharding) {
    return judge_part(op, plan, whole, choice) ? std::optional{choice} : std::nullopt;
  }
  if (whole != nullptr && !check_shape(whole->shape, plan.result()->shape, step_))
    return std::nullopt;
  const auto reports = reports_for(op.sharding->devices, outcome, step_);
  if (!reports) return std::nullopt;

  const std::size_t failures_before = failures_.size();
  for (const ShardReport* report : *reports) {
    const reference::Part& part = plan.parts[choice.parts.size()];
    const bool described = report != nullptr && report->description;
    if (check_start(report, part.window, step_) &&
        judge_part(op, plan, described ? &*report->description : nullptr, choice)) {
      continue;
    }
    place_failures_on(part.device, failures_before);
    for (const reference::Shard& made : choice.parts) quarantine(*made.buffer);
    return std::nullopt;
  }
  return choice;
}

void Judge::judge_described_shards(const Entry& array, const Outcome& outcome) {
  if (outcome.description && !check_shape(outcome.description->shape, array.shape, array.made_at))
    return;
  const auto reports = reports_for(array.shards->sharding->devices, outcome, array.made_at);
  const std::size_t failures_before = failures_.size();
  for (std::size_t i = 0; reports && i < reports->size(); ++i) {
    const reference::Shard& shard = array.shards->all[i];
    const ShardReport* report = (*reports)[i];
    if (check_start(report, shard.window, array.made_at) && report != nullptr &&
        report->description)
      judge_describe(*shard.buffer, {.description = report->description});
    if (failures_.size() > failures_before) return place_failures_on(shard.device, failures_before);
  }
}

// The shards come first: if they are right and the whole is not, the read itself is at fault.
void Judge::judge_shard_values(const Plan& plan, const Outcome& outcome, bool probe) {
  const Entry& array = *plan.source().array;
  const auto reports = reports_for(array.shards->sharding->devices, outcome, array.made_at);
  if (!reports) return;
  const std::size_t failures_before = failures_.size();
  bool all_shown = true;
  for (std::size_t i = 0; i < reports->size(); ++i) {
    const reference::Shard& shard = array.shards->all[i];
    const ShardReport* report = (*reports)[i];
    if (report == nullptr || !report->bytes) {
      all_shown = false;
      continue;
    }
    Plan own{plan.action};
    own.sources.push_back({shard.buffer});
    judge_bytes(own, *report->bytes, probe);
    if (failures_.size() > failures_before) return place_failures_on(shard.device, failures_before);
  }
  judge_bytes(plan, outcome.bytes, probe, all_shown);
}

}  // namespace memspace::judging
