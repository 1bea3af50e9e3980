#include "topology/calibrate/evidence.h"

#include <algorithm>

namespace memspace::topo {
namespace {

// A path lists only the resources that have a rate, so each is given one. A link of unknown speed
// is still the last choice, and nothing else limits more than before.
Description with_every_rate(Description description) {
  constexpr double crawling = 1e6, boundless = 1e18;
  for (Link& link : description.links.value()) link.bandwidth = link.bandwidth.value_or(crawling);
  for (Switch& one : description.switches) one.bandwidth = one.bandwidth.value_or(boundless);
  for (Space& space : description.spaces) {
    if (!space.backed_by && !read_rate(space)) space.bandwidth = boundless;
  }
  return description;
}

class EvidenceGatherer {
 public:
  explicit EvidenceGatherer(const Description& description)
      : all_{description},
        predictor_{with_every_rate(description), Predictor::Routes::direct_if_any} {
    // Resources are numbered by node, and then forwards, backwards and both ways by link.
    first_link_ = description.node_count();
  }

  Evidence gather(const std::vector<Experiment>& experiments) && {
    for (const Experiment& experiment : experiments) {
      if (experiment.measurement->quantity == Measurement::Quantity::rate) add_rates(experiment);
      if (experiment.measurement->quantity != Measurement::Quantity::rate ||
          experiment.shows_overhead())
        add_times(experiment);
    }
    return std::move(evidence_);
  }

 private:
  static Load load_of(const Experiment& experiment, double rate, bool own) {
    const bool lone = experiment.measurement->lone();
    const bool direct = lone && !experiment.staged;
    return {rate, lone ? rate : 0, direct ? rate : 0, direct && own ? rate : 0, rate};
  }

  // The bytes a second that the experiment reads from a space.
  double reads_of(const Experiment& experiment, std::size_t space) {
    double reads = 0;
    for (const Passage& passage : experiment.passages) {
      for (const Leg& leg : predictor_.path(experiment, passage).legs) {
        const SpaceId memory = predictor_.graph().memory[index_of(leg.from)];
        if (passage.reads && (index_of(leg.from) == space || index_of(memory) == space))
          reads += experiment.rate_of_each();
      }
    }
    return reads;
  }

  void add_node(const Experiment& experiment, std::size_t node, double rate, bool own) {
    const auto raise = [&](FigureKey key, std::size_t owner, double part) {
      Load load = load_of(experiment, part, own);
      load.mixed = rate;
      if (part > rate * 1e-9) evidence_.rates[{key, owner}].raise_to(load);
    };
    if (node >= all_.spaces.size())
      return raise(FigureKey::switch_bandwidth, node - all_.spaces.size(), rate);
    const Space& space = all_.spaces[node];
    if (!is_host(space.kind) && !space.read_bandwidth && !space.write_bandwidth)
      return raise(FigureKey::space_bandwidth, node, rate);
    const double reads = reads_of(experiment, node);
    raise(FigureKey::read_bandwidth, node, reads);
    raise(FigureKey::write_bandwidth, node, rate - reads);
  }

  // Says whether it is a copy from or to pageable memory, which is slower than its links.
  bool add_pageable(const Experiment& experiment) {
    const auto [from, to] = experiment.measurement->timed.front();
    const Passage& passage = experiment.passages.front();
    const bool up = from.sort == Place::Sort::pageable_near_gpu;
    const SpaceId host = up ? passage.from : passage.to;
    if ((!up && to.sort != Place::Sort::pageable_near_gpu) ||
        all_.space(host).kind != SpaceKind::unpinned_host)
      return false;
    evidence_
        .rates[{up ? FigureKey::pageable_upload : FigureKey::pageable_download, index_of(host)}]
        .raise_to(load_of(experiment, experiment.rate_of_each(), true));
    return true;
  }

  void add_rates(const Experiment& experiment) {
    std::map<std::size_t, double> rates;  // by resource
    bool within_a_memory = true;
    for (const Passage& passage : experiment.passages) {
      const Path& path = predictor_.path(experiment, passage);
      within_a_memory = within_a_memory && path.legs.front().hops.empty();
      for (const Use& use : path.uses)
        rates[index_of(use.resource)] += experiment.rate_of_each() * use.passes();
    }
    const bool pageable = add_pageable(experiment);
    for (const auto& [resource, rate] : rates) {
      if (resource < first_link_) {
        add_node(experiment, resource, rate, within_a_memory);
        continue;
      }
      const std::size_t link = (resource - first_link_) / 3, part = (resource - first_link_) % 3;
      if (part == 2) continue;
      const Load load = load_of(experiment, rate, !pageable);
      evidence_.rates[{FigureKey::link_bandwidth, link}].raise_to(load);
      evidence_.directions[link].at(part).raise_to(load);
      if (all_.links.value()[link].one_way) continue;
      const auto back = rates.find(resource + 1);
      const bool both = part == 0 && back != rates.end();
      if (both) evidence_.crossed_both_ways.insert(link);
      evidence_.rates[{FigureKey::both_ways, link}].raise_to(
          load_of(experiment, rate + (both ? back->second : 0), false));
    }
  }

  void add_times(const Experiment& experiment) {
    const Measurement& measurement = *experiment.measurement;
    const bool rate = measurement.quantity == Measurement::Quantity::rate;
    const double seconds = rate ? static_cast<double>(measurement.bytes) / experiment.rate_of_each()
                                : measurement.value;
    const auto lower = [&](FigureKey key, std::size_t owner, double to) {
      double& least = evidence_.times.try_emplace({key, owner}, to).first->second;
      least = std::min(least, to);
    };
    const Passage& passage = experiment.passages.front();
    const Path& path = predictor_.path(experiment, passage);
    if (!rate && !experiment.staged) {
      const auto& hops = path.legs.front().hops;
      for (const Hop& hop : hops)
        lower(FigureKey::latency, hop.link, seconds / static_cast<double>(hops.size()));
    }
    if (!experiment.shows_overhead()) return;
    for (std::size_t i = 0; i < all_.spaces.size(); ++i) {
      // Any host space can stage, so the cost of a stop is put on all of them.
      const bool end = i == index_of(passage.from) || i == index_of(passage.to);
      if (is_host(all_.spaces[i].kind) ? experiment.staged : end && !experiment.staged)
        lower(FigureKey::copy_overhead, i, seconds / static_cast<double>(path.legs.size()));
    }
  }

  const Description& all_;
  Predictor predictor_;
  std::size_t first_link_ = 0;
  Evidence evidence_;
};

}  // namespace

void Load::raise_to(const Load& other) {
  *this = {std::max(any, other.any), std::max(lone, other.lone), std::max(direct, other.direct),
           std::max(own, other.own), std::max(mixed, other.mixed)};
}

Evidence gather_evidence(const Description& description,
                         const std::vector<Experiment>& experiments) {
  return EvidenceGatherer{description}.gather(experiments);
}

}  // namespace memspace::topo
