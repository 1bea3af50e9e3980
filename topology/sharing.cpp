#include "topology/sharing.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

namespace memspace::topo {
namespace {

// Rates this close are made equal, so that alike transfers end together in spite of rounding.
constexpr double same_rate = 1e-10;

}  // namespace

LinkSharing::LinkSharing(const Topology::Graph& graph, std::vector<RateSample>* samples)
    : graph_{graph},
      samples_{samples},
      resources_(resource_count(graph)),
      accounts_(resources_.size()) {
  for (std::uint32_t i = 0; i < resources_.size(); ++i) {
    accounts_[i].bandwidth = bandwidth_of(graph, ResourceId{i}).value_or(0);
  }
}

double LinkSharing::busy_seconds(ResourceId id) const {
  const Account& account = accounts_[index_of(id)];
  return account.taken > 0 ? account.taken / account.bandwidth : 0;
}

void LinkSharing::start(double now, const Path& path, double bytes, std::size_t tag) {
  if (now > now_ && due_ <= now_) share();
  due_ = now_ = now;
  const auto [entry, fresh] = slots_.try_emplace(&path, bundles_.size());
  const Slot slot = entry->second;
  if (fresh) {
    bundles_.push_back({.uses = path.uses, .cap = path.pageable_cap.value_or(never)});
    open_.push_back(false);
  }
  Bundle& bundle = bundles_[slot];
  catch_up(bundle);
  if (bundle.flows.empty()) bundle.served = 0;
  bundle.flows.push_back({bundle.served + bytes, now, tag});
  std::ranges::push_heap(bundle.flows, std::greater{}, &Flow::goal);
  bundle.rate = 0;  // until share(), which comes before any time passes
  const bool listed = std::exchange(bundle.listed, true);
  for (const Use& use : bundle.uses) {
    affect(use.resource);
    resources_[index_of(use.resource)].load += use.times;
    ++resources_[index_of(use.resource)].flows;
    Account& account = accounts_[index_of(use.resource)];
    if (!listed) account.bundles.push_back(slot);
    account.carried += bytes * use.passes();
    account.taken += bytes * use.times;
  }
}

std::optional<double> LinkSharing::next_finish() {
  const auto drop_stale = [&] {
    while (!finishes_.empty() && bundles_[finishes_[0].second].finish != finishes_[0].first) {
      std::ranges::pop_heap(finishes_, std::greater{});
      finishes_.pop_back();
    }
  };
  drop_stale();
  if (due_ <= now_ || finishes_.empty()) share();
  drop_stale();
  if (finishes_.empty()) return std::nullopt;
  return std::min(finishes_[0].first, due_);
}

void LinkSharing::finish_next(std::vector<std::size_t>& tags) {
  now_ = next_finish().value();
  while (!finishes_.empty() && finishes_[0].first <= now_ * (1 + same_moment)) {
    const auto [time, slot] = finishes_[0];
    std::ranges::pop_heap(finishes_, std::greater{});
    finishes_.pop_back();
    if (bundles_[slot].finish == time) finish_first_flow(slot, tags);
  }
  approximate_ |= due_ > now_;
}

void LinkSharing::finish_first_flow(Slot slot, std::vector<std::size_t>& tags) {
  Bundle& bundle = bundles_[slot];
  std::ranges::pop_heap(bundle.flows, std::greater{}, &Flow::goal);
  const Flow flow = bundle.flows.back();
  bundle.flows.pop_back();
  tags.push_back(flow.tag);
  expect_finish(slot);
  for (const Use& use : bundle.uses) {
    affect(use.resource);
    Resource& resource = resources_[index_of(use.resource)];
    resource.load = --resource.flows > 0 ? resource.load - use.times : 0;
  }
  const bool dear = work_ > effort_.exact && last_work_ > effort_.small;
  due_ = std::min(due_, now_ + (dear ? sharing_tolerance * (now_ - flow.started) : 0));
}

inline void LinkSharing::affect(ResourceId id) {
  Resource& resource = resources_[index_of(id)];
  if (resource.affected) return;
  resource.affected = 1;
  if (resource.flows > 0) --unreached_;
  affected_.push_back(id);
}

void LinkSharing::catch_up(Bundle& bundle) const {
  bundle.served += bundle.rate * (now_ - bundle.since);
  bundle.since = now_;
}

void LinkSharing::expect_finish(Slot slot) {
  Bundle& bundle = bundles_[slot];
  bundle.finish = never;
  if (bundle.flows.empty()) return;
  bundle.finish =
      std::max(now_, bundle.since + (bundle.flows[0].goal - bundle.served) / bundle.rate);
  finishes_.emplace_back(bundle.finish, slot);
  std::ranges::push_heap(finishes_, std::greater{});
}

void LinkSharing::open_bundle(Slot slot) {
  const Bundle& bundle = bundles_[slot];
  open_[slot] = true;
  if (bundle.cap != never) caps_.emplace_back(bundle.cap, slot);
  last_work_ += bundle.uses.size();
  if (unreached_ == 0) return;
  for (const Use& use : bundle.uses) affect(use.resource);
}

// A change reaches only the flows joined to it by a chain of shared resources.
void LinkSharing::open_affected_bundles() {
  for (std::size_t next = 0; next < affected_.size();) {  // grows meanwhile
    std::erase_if(accounts_[index_of(affected_[next++])].bundles, [&](Slot slot) {
      if (open_[slot]) return false;
      bundles_[slot].listed = !bundles_[slot].flows.empty();
      if (bundles_[slot].listed) open_bundle(slot);
      return !open_[slot];
    });
  }
}

void LinkSharing::set_rate(Slot slot, double rate) {
  Bundle& bundle = bundles_[slot];
  open_[slot] = false;
  const auto count = static_cast<double>(bundle.flows.size());
  for (const Use& use : bundle.uses) {
    Resource& resource = resources_[index_of(use.resource)];
    resource.spare -= rate * count * use.times;
    resource.demand -= count * use.times;
    resource.open -= bundle.flows.size();
  }
  if (rate == bundle.rate) return;
  catch_up(bundle);
  bundle.rate = rate;
  expect_finish(slot);
}

// Bundles and their uses lie all over memory, and waiting for them is most of the cost.
void LinkSharing::prefetch(const std::vector<Slot>& slots, std::size_t next) const {
  constexpr std::size_t ahead = 4, uses_in_a_line = 64 / sizeof(Use);
  if (next + 2 * ahead >= slots.size()) return;
  __builtin_prefetch(&bundles_[slots[next + 2 * ahead]]);
  if (!open_[slots[next + ahead]]) return;
  const std::span<const Use> uses = bundles_[slots[next + ahead]].uses;
  for (std::size_t i = 0; i < uses.size(); i += uses_in_a_line) __builtin_prefetch(&uses[i]);
}

// Progressive filling: the resource that offers its open flows the least fixes their rate.
void LinkSharing::fill() {
  using Offer = std::pair<double, ResourceId>;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto offer_of = [](const Resource& resource) {
    return resource.demand > 0 ? resource.spare / resource.demand : never;
  };
  for (const ResourceId id : affected_) {
    Resource& resource = resources_[index_of(id)];
    resource.spare = accounts_[index_of(id)].bandwidth;
    resource.demand = resource.load;
    resource.open = resource.flows;
    if (resource.open > 0) offers.emplace(offer_of(resource), id);
  }
  std::ranges::sort(caps_, std::greater{});
  double level = 0;
  while (!offers.empty()) {
    const auto [offer, id] = offers.top();
    if (!caps_.empty() && caps_.back().first <= offer) {
      if (open_[caps_.back().second]) set_rate(caps_.back().second, caps_.back().first);
      caps_.pop_back();
      continue;
    }
    offers.pop();
    const Resource& resource = resources_[index_of(id)];
    if (resource.open == 0) continue;
    if (offer_of(resource) > offer) {  // some of its flows were held back elsewhere
      offers.emplace(offer_of(resource), id);
      continue;
    }
    if (offer > level * (1 + same_rate)) level = offer;
    const std::vector<Slot>& slots = accounts_[index_of(id)].bundles;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      prefetch(slots, i);
      if (open_[slots[i]]) set_rate(slots[i], level);
    }
  }
  caps_.clear();
}

void LinkSharing::share() {
  due_ = never;
  if (affected_.empty()) return;
  last_work_ = 0;
  open_affected_bundles();
  work_ += last_work_;
  fill();
  for (const ResourceId id : affected_) {
    Resource& resource = resources_[index_of(id)];
    resource.affected = 0;
    if (resource.flows > 0) ++unreached_;
    if (samples_ == nullptr || index_of(id) < graph_.memory.size()) continue;
    Account& account = accounts_[index_of(id)];
    const double rate = account.bandwidth - resource.spare;
    if (std::abs(rate - account.sampled) > same_rate * account.bandwidth)
      samples_->push_back({now_, id, account.sampled = rate});
  }
  affected_.clear();
  if (finishes_.size() <= 2 * bundles_.size()) return;
  finishes_.clear();
  for (Slot slot = 0; slot < bundles_.size(); ++slot) {
    if (bundles_[slot].finish != never) finishes_.emplace_back(bundles_[slot].finish, slot);
  }
  std::ranges::make_heap(finishes_, std::greater{});
}

}  // namespace memspace::topo
