// What bandwidth tools print, in terms common to all of them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace memspace::topo {

constexpr int max_measured_parts = 128;  // GPUs or NUMA nodes
constexpr std::size_t max_measurements = 50'000;

// One end of a transfer, numbered as the tool numbers it.
struct Place {
  enum class Sort : std::uint8_t {
    gpu,
    pinned_near_gpu,
    pageable_near_gpu,
    pinned_on_node,
    node,   // the memory of a NUMA node
    cores,  // the processors of a NUMA node, which load and store without a second buffer
  };
  Sort sort = Sort::gpu;
  int number = 0;

  bool names_a_node() const { return sort >= Sort::pinned_on_node; }
  auto operator<=>(const Place&) const = default;
};

struct Transfer {
  Place from, to;

  Transfer reversed() const { return {to, from}; }
  bool between_gpus() const {
    return from.sort == Place::Sort::gpu && to.sort == Place::Sort::gpu && from != to;
  }
  auto operator<=>(const Transfer&) const = default;
};

constexpr Place on_gpu(int number) { return {Place::Sort::gpu, number}; }

// One figure that a tool printed, and the experiment behind it.
struct Measurement {
  enum class Quantity : std::uint8_t {
    rate,          // bytes a second, of the timed transfers together
    copy_seconds,  // of one small copy
    load_seconds,  // of one load, which no copy engine starts
  };

  std::string test;
  std::string file;
  int line = 0;
  Quantity quantity = Quantity::rate;
  double value = 0;
  std::uint64_t bytes = 1'000'000'000;  // of each transfer
  std::vector<Transfer> timed;
  std::vector<Transfer> beside;  // these run all the while, and are not counted
  int counts = 1;                // 2 if the tool counts a byte as read and again as written
  bool peers_off = false;        // the tool had turned peer access off
  bool by_kernel = false;        // a kernel moved the bytes, not a copy engine
  bool mean = false;             // one share of a sum, which the measurements beside it share too
  std::string left_out;          // why it is not fitted; empty if it is

  // Whether it is the rate of one transfer with nothing else running.
  bool lone() const { return quantity == Quantity::rate && timed.size() == 1 && beside.empty(); }
  // Such as "gpu0 -> gpu1, among 4 transfers".
  std::string what() const;
};

using GpuPair = std::pair<int, int>;  // the lower first

// All that some outputs say of one machine.
struct Readings {
  std::set<std::string> tools;
  std::vector<Measurement> measurements;
  std::map<int, std::string> gpus;  // the model of each; empty if not named
  std::set<int> nodes;
  std::map<int, int> node_of_gpu;
  std::map<GpuPair, bool> peer_access;
  bool no_peer_access = false;  // between any two, however many there are
  std::set<GpuPair> xgmi;
  std::vector<std::string> notes;

  bool has_figures() const { return !measurements.empty(); }
  std::optional<bool> are_peers(int a, int b) const;
};

// The end of every message about a file that holds none of them.
constexpr const char* measuring_tools =
    "nvbandwidth, p2pBandwidthLatencyTest, bandwidthTest, rocm-bandwidth-test or Intel MLC";

// Adds what the text holds, of however many runs and tools. `gpus` is how many GPUs a sum is over,
// for output that does not say. Throws InputError.
void read_measurements(const std::string& text, const std::string& origin, std::optional<int> gpus,
                       Readings& readings);

// Once all is read: gives `left_out` to figures that do not show what a copy engine gets.
void leave_out_misleading(Readings& readings);

}  // namespace memspace::topo
