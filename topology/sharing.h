// Transfers that run at once, sharing bandwidth max-min fairly in simulated time.
#pragma once

#include <boost/container/small_vector.hpp>

#include <limits>
#include <span>

#include "topology/path.h"

namespace memspace::topo {

// Times that differ by this fraction or less, as by rounding alone, are one moment.
constexpr double same_moment = 1e-13;
// Once exact sharing has become too dear, bandwidth that a transfer leaves may stay unused for this
// fraction of the time that the transfer took.
constexpr double sharing_tolerance = 0.01;

// From this time on, so many bytes a second go through a link or a switch.
struct RateSample {
  double time = 0;
  ResourceId resource{};
  double rate = 0;
};

class LinkSharing {
 public:
  struct Effort {                       // counted in uses of a resource by a path
    std::uint64_t exact = 100'000'000;  // in all, before the tolerance applies
    std::uint64_t small = 8192;         // for one sharing; up to this it never applies
  };

  // Each change of rate is appended to `samples`, if given.
  explicit LinkSharing(const Topology::Graph& graph, std::vector<RateSample>* samples = nullptr);
  void set_effort(Effort effort) { effort_ = effort; }

  // The path must have a known rate and outlive this object. `tag` comes back from finish_next().
  // Time never goes back, nor past next_finish().
  void start(double now, const Path& path, double bytes, std::size_t tag);
  // When a transfer next ends, or rates next change, if none starts; absent if none is running.
  std::optional<double> next_finish();
  // Goes to that time, and appends the tags of the transfers that end then.
  void finish_next(std::vector<std::size_t>& tags);

  // The bytes that the transfers started so far put through a resource.
  double carried(ResourceId resource) const { return accounts_[index_of(resource)].carried; }
  // The seconds that those bytes would keep it fully busy.
  double busy_seconds(ResourceId resource) const;
  // Whether the tolerance has been used.
  bool approximate() const { return approximate_; }

 private:
  using Slot = std::uint32_t;
  static constexpr double never = std::numeric_limits<double>::infinity();

  struct Flow {
    double goal = 0;  // the bundle's `served` at which it ends
    double started = 0;
    std::size_t tag = 0;
  };
  // The transfers on one path. They all have one rate, so they cost no more to share than one.
  struct Bundle {
    std::span<const Use> uses;
    double cap = never;  // on the rate
    double rate = 0;     // of each flow
    double served = 0;   // the bytes that each flow has been given, up to the time `since`
    double since = 0;
    double finish = never;                          // of its first flow
    bool listed = false;                            // by its resources
    boost::container::small_vector<Flow, 1> flows;  // a heap
  };
  // What is touched for each use by a path is kept small, to stay in the cache.
  struct Resource {
    double load = 0;         // how much of its bandwidth all its flows take at a rate of 1
    double spare = 0;        // while rates are decided: the bandwidth not yet given away,
    double demand = 0;       // the load of the open flows,
    std::uint32_t open = 0;  // and how many they are
    std::uint32_t flows : 31 = 0;
    std::uint32_t affected : 1 = 0;
  };
  struct Account {
    double bandwidth = 0;
    double carried = 0;
    double taken = 0;  // `carried`, with slow writes weighed
    double sampled = 0;
    std::vector<Slot> bundles;
  };
  using Finish = std::pair<double, Slot>;

  void affect(ResourceId id);
  void catch_up(Bundle& bundle) const;
  void expect_finish(Slot slot);
  void finish_first_flow(Slot slot, std::vector<std::size_t>& tags);
  void open_bundle(Slot slot);
  void prefetch(const std::vector<Slot>& slots, std::size_t next) const;
  void open_affected_bundles();
  void set_rate(Slot slot, double rate);
  void fill();
  void share();

  const Topology::Graph& graph_;
  std::vector<RateSample>* samples_;
  Effort effort_;
  double now_ = 0;
  double due_ = never;  // when rates must next be decided
  std::uint64_t last_work_ = 0, work_ = 0;
  bool approximate_ = false;
  std::unordered_map<const Path*, Slot> slots_;
  std::vector<Bundle> bundles_;
  std::vector<bool> open_;                     // by bundle: its rate is being decided
  std::vector<std::pair<double, Slot>> caps_;  // of the open bundles that have one
  std::vector<Resource> resources_;
  std::vector<Account> accounts_;     // by resource
  std::size_t unreached_ = 0;         // resources that have flows and are not affected
  std::vector<ResourceId> affected_;  // by a start or an end since rates were decided
  std::vector<Finish> finishes_;      // a heap, with entries that their bundles have moved on from
};

}  // namespace memspace::topo
