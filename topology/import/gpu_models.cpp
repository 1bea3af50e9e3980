#include "topology/import/gpu_models.h"

#include <fmt/format.h>
#include <memspace/error.h>

#include <algorithm>

#include "topology/support/words.h"

namespace memspace::topo {
namespace {

using enum GpuModel::Board;

constexpr auto gpu_models = std::to_array<GpuModel>({
    {"p100", {0x15f9}, 16, 732, 15.75, 4, 20, card},
    {"v100", {0x1db1}, 16, 900, 15.75, 6, 25, card},
    {"v100-32gb", {0x1db5, 0x1db8}, 32, 900, 15.75, 6, 25, card},
    {"t4", {0x1eb8}, 16, 320, 15.75, 0, 0, card},
    {"a100", {0x20b0}, 40, 1555, 31.5, 12, 25, meshed},
    {"a100-80gb", {0x20b2}, 80, 2039, 31.5, 12, 25, meshed},
    {"a100-pcie-80gb", {0x20b5}, 80, 1935, 31.5, 12, 25, card},
    {"l40s", {0x26b9}, 48, 864, 31.5, 0, 0, card},
    {"h100", {0x2330}, 80, 3350, 63, 18, 25, meshed},
    {"h100-pcie", {0x2331}, 80, 2000, 63, 12, 25, card},
    {"h800", {0x2324}, 80, 3350, 63, 8, 25, meshed},
    {"h200", {0x2335}, 141, 4800, 63, 18, 25, meshed},
    {"gh200", {0x2342}, 96, 4000, 450, 18, 25, coherent},
    {"b200", {0x2901}, 180, 8000, 63, 18, 50, meshed},
    {"rtx3090", {0x2204}, 24, 936, 31.5, 4, 14, consumer},
    {"rtx4090", {0x2684}, 24, 1008, 31.5, 0, 0, consumer},
    {"mi250x", {0x7408, 0x740c}, 64, 1600, 36, 8, 50, card},
    {"mi300x", {0x74a1}, 192, 5300, 63, 7, 64, card},
});

}  // namespace

const GpuModel& gpu_model_named(const std::string& name) {
  std::vector<std::string> known;
  for (const GpuModel& model : gpu_models) {
    if (known.emplace_back(model.name) == lower_case(name)) return model;
  }
  // The nearest name may be another card of the same chip, so all are listed.
  throw InputError{
      fmt::format("the GPU model '{}' is not known; use one of {} (a100 and h100 are SXM unless "
                  "named pcie), or describe it with "
                  "--gpu-memory and --host-link",
                  name, fmt::join(known, ", "))};
}

const GpuModel* gpu_model_with_id(unsigned pci_device) {
  for (const GpuModel& model : gpu_models) {
    if (pci_device != 0 && std::ranges::count(model.pci_devices, pci_device) > 0) return &model;
  }
  return nullptr;
}

bool is_gpu(unsigned pci_class, unsigned vendor) {
  constexpr unsigned nvidia = 0x10de;
  constexpr unsigned amd = 0x1002;
  constexpr unsigned controller_3d = 0x0302;
  constexpr unsigned accelerator = 0x1200;
  const bool display = pci_class >> 8 == 0x03;
  if (vendor == nvidia || vendor == amd) return display || pci_class == accelerator;
  return pci_class == controller_3d || (vendor == 0 && pci_class == 0x0380);
}

}  // namespace memspace::topo
