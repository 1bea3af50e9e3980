#include "topology/measured/measurement.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "topology/import/gpu_models.h"
#include "topology/measured/paste.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

std::string place_text(const Place& place) {
  constexpr std::array stems{"gpu", "pinned", "pageable", "node", "node", "cores"};
  const std::string stem = stems.at(static_cast<std::size_t>(place.sort));
  const bool numbered = place.sort == Place::Sort::gpu || place.names_a_node();
  return numbered ? stem + std::to_string(place.number) : stem;
}

bool within_a_gpu(const Measurement& one) {
  const Transfer& first = one.timed.front();
  return one.quantity == Measurement::Quantity::rate && first.from == first.to;
}

// A kernel is limited by its own threads. It stands in only where no copy engine was timed.
void leave_out_kernels(std::vector<Measurement>& all) {
  const auto kind = [](const Measurement& one) {
    return std::tuple{one.quantity, one.timed.front().from.sort, one.timed.front().to.sort,
                      one.timed.front().between_gpus()};
  };
  std::set<decltype(kind(all.front()))> by_engine;
  for (const Measurement& one : all) {
    if (!one.by_kernel) by_engine.insert(kind(one));
  }
  for (Measurement& one : all) {
    if (one.by_kernel && by_engine.contains(kind(one)))
      one.left_out = "a kernel moved the bytes, and the copy engine's figures are used instead";
  }
}

void leave_out_cached_and_cold(Readings& readings) {
  constexpr std::uint64_t largest_cache = 128 << 20;
  const auto traffic = [](const Measurement& one) { return one.value * 2 / one.counts; };
  const auto model_of = [&](const Measurement& one) {
    return readings.gpus.at(one.timed.front().from.number);
  };
  std::map<std::string, double> best;  // of copies too large for a cache, by model
  for (const Measurement& one : readings.measurements) {
    if (within_a_gpu(one) && one.bytes > largest_cache)
      best[model_of(one)] = std::max(best[model_of(one)], traffic(one));
  }
  for (Measurement& one : readings.measurements) {
    if (!within_a_gpu(one) || !one.left_out.empty()) continue;
    const GpuModel* model = find_gpu_model(model_of(one));
    const double large = best[model_of(one)];
    const double most = model != nullptr ? model->memory_gbps * 1e9 : large * 1.25;
    if (one.bytes > largest_cache) {
      if (traffic(one) < large / 2)
        one.left_out = "it is under half of the same GPU model's best, as after a cold start";
    } else if (most > 0 && traffic(one) > most) {
      one.left_out = "it is faster than the GPU's memory, so the copy stayed in the cache";
    }
  }
}

// A topology always takes the faster route, so it cannot give both figures. The machine's own
// counts.
void leave_out_faster_staging(std::vector<Measurement>& all) {
  std::map<Transfer, double> direct;
  for (const Measurement& one : all) {
    if (one.lone() && !one.peers_off && one.left_out.empty())
      direct[one.timed.front()] = std::max(direct[one.timed.front()], one.value);
  }
  std::set<Transfer> slower;
  for (const Measurement& one : all) {
    const auto found = direct.find(one.timed.front());
    if (one.lone() && one.peers_off && found != direct.end() && one.value > found->second * 1.1)
      slower.insert(found->first);
  }
  for (Measurement& one : all) {
    if (one.peers_off && slower.contains(one.timed.front()))
      one.left_out = "this pair is faster without its peer access, which a topology cannot say";
  }
}

}  // namespace

std::string Measurement::what() const {
  const Transfer& first = timed.front();
  const bool both = timed.size() == 2 && timed.back() == first.reversed();
  std::string text =
      fmt::format("{} {} {}", place_text(first.from), both ? "<->" : "->", place_text(first.to));
  if (timed.size() > 1 && !both) text += fmt::format(" and {} more, summed", timed.size() - 1);
  if (!beside.empty()) text += fmt::format(", beside {} more", beside.size());
  return bytes < 16'000'000 && quantity == Quantity::rate ? text + ", " + format_bytes(bytes)
                                                          : text;
}

std::optional<bool> Readings::are_peers(int a, int b) const {
  const auto found = peer_access.find(std::minmax(a, b));
  if (found != peer_access.end()) return found->second;
  return no_peer_access ? std::optional{false} : std::nullopt;
}

void read_measurements(const std::string& text, const std::string& origin, std::optional<int> gpus,
                       Readings& readings) {
  Paste paste{text, origin, readings};
  read_p2p_test(paste);
  read_bandwidth_test(paste);
  read_rocm_bandwidth_test(paste);
  read_rocm_smi(paste);
  read_mlc(paste);
  read_nvbandwidth_json(paste);
  read_nvbandwidth(paste, gpus);  // last, since the others may say how many GPUs its sums are over
  if (!readings.tools.empty()) paste.note_unread_matrices();
}

void leave_out_misleading(Readings& readings) {
  leave_out_kernels(readings.measurements);
  leave_out_cached_and_cold(readings);
  leave_out_faster_staging(readings.measurements);
}

}  // namespace memspace::topo
