#include "topology/import/gpu_models.h"

#include <fmt/format.h>
#include <memspace/error.h>
#include <boost/algorithm/string/erase.hpp>

#include <algorithm>

#include "topology/support/lists.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

using enum GpuModel::Board;

// clang-format off
constexpr auto gpu_models = std::to_array<GpuModel>({
    {"p100", {0x15f9}, 16, 732, 15.75, 4, 20, card, {"P100-SXM2-16GB"}},
    {"p100-pcie", {0x15f8}, 16, 732, 15.75, 0, 0, card, {"P100-PCIE-16GB"}},
    {"v100", {0x1db1}, 16, 900, 15.75, 6, 25, card, {"V100-SXM2-16GB"}},
    {"v100-32gb", {0x1db5, 0x1db8}, 32, 900, 15.75, 6, 25, card, {"V100-SXM2-32GB", "V100-SXM3-32GB"}},
    {"v100-pcie", {0x1db4}, 16, 900, 15.75, 0, 0, card, {"V100-PCIE-16GB"}},
    {"v100-pcie-32gb", {0x1db6}, 32, 900, 15.75, 0, 0, card},
    {"v100s-pcie-32gb", {0x1df6}, 32, 1134, 15.75, 0, 0, card},
    {"t4", {0x1eb8}, 16, 320, 15.75, 0, 0, card},
    {"a10", {0x2236}, 24, 600, 31.5, 0, 0, card},
    {"a10g", {0x2237}, 24, 600, 31.5, 0, 0, card},
    {"a30", {0x20b7}, 24, 933, 31.5, 4, 25, card},
    {"a40", {0x2235}, 48, 696, 31.5, 4, 14, card},
    {"a100", {0x20b0}, 40, 1555, 31.5, 12, 25, meshed, {"A100-SXM4-40GB"}},
    {"a100-80gb", {0x20b2}, 80, 2039, 31.5, 12, 25, meshed, {"A100-SXM4-80GB"}},
    {"a100-pcie-40gb", {0x20f1}, 40, 1555, 31.5, 12, 25, card},
    {"a100-pcie-80gb", {0x20b5}, 80, 1935, 31.5, 12, 25, card, {"A100 80GB PCIe"}},
    {"a800", {0x20f3}, 80, 2039, 31.5, 8, 25, meshed, {"A800-SXM4-80GB"}},
    {"a800-pcie", {0x20f5}, 80, 1935, 31.5, 8, 25, card, {"A800 80GB PCIe"}},
    {"l4", {0x27b8}, 24, 300, 31.5, 0, 0, card},
    {"l20", {0x26ba}, 48, 864, 31.5, 0, 0, card},
    {"l40", {0x26b5}, 48, 864, 31.5, 0, 0, card},
    {"l40s", {0x26b9}, 48, 864, 31.5, 0, 0, card},
    {"h20", {0x2329}, 96, 4000, 63, 18, 25, meshed},
    {"h20-3e", {0x232c}, 141, 4800, 63, 18, 25, meshed},
    {"h100", {0x2330}, 80, 3350, 63, 18, 25, meshed, {"H100 80GB HBM3", "H100-SXM5-80GB"}},
    {"h100-pcie", {0x2331}, 80, 2000, 63, 12, 25, card},
    {"h100-nvl", {0x2321}, 94, 3900, 63, 12, 25, card},
    {"h800", {0x2324}, 80, 3350, 63, 8, 25, meshed},
    {"h800-pcie", {0x2322}, 80, 2000, 63, 8, 25, card},
    {"h200", {0x2335}, 141, 4800, 63, 18, 25, meshed},
    {"h200-nvl", {0x233b}, 141, 4800, 63, 18, 25, card},
    // The size in the first two names is that of the CPU's memory.
    {"gh200", {0x2342}, 96, 4000, 450, 18, 25, coherent, {"GH200 120GB", "GH200 480GB"}},
    {"gh200-144gb", {0x2348}, 144, 4900, 450, 18, 25, coherent, {"GH200 144G HBM3e"}},
    {"b200", {0x2901}, 180, 8000, 63, 18, 50, meshed},
    {"b300", {0x3182}, 288, 8000, 63, 18, 50, meshed, {"B300 SXM6 AC"}},
    {"gb200", {0x2941}, 186, 8000, 225, 18, 50, coherent},
    {"gb300", {0x31c2}, 288, 8000, 225, 18, 50, coherent},
    {"gb10", {0x2e12}, 128, 273, 345, 0, 0, integrated},
    {"rtx-a4000", {0x24b0}, 16, 448, 31.5, 0, 0, card},
    {"rtx-a4500", {0x2232}, 20, 640, 31.5, 4, 14, card},
    {"rtx-a5000", {0x2231}, 24, 768, 31.5, 4, 14, card},
    {"rtx-a6000", {0x2230}, 48, 768, 31.5, 4, 14, card},
    {"rtx4000-ada", {0x27b2}, 20, 360, 31.5, 0, 0, card},
    {"rtx5000-ada", {0x26b2}, 32, 576, 31.5, 0, 0, card},
    {"rtx6000-ada", {0x26b1}, 48, 960, 31.5, 0, 0, card},
    {"rtx-pro-5000", {0x2bb3}, 48, 1344, 63, 0, 0, card},
    {"rtx-pro-6000", {0x2bb1, 0x2bb4}, 96, 1792, 63, 0, 0, card, {"RTX PRO 6000 Max-Q"}},
    {"rtx-pro-6000-server", {0x2bb5}, 96, 1597, 63, 0, 0, card},
    {"rtx2080-ti", {0x1e04, 0x1e07}, 11, 616, 15.75, 2, 25, consumer},
    {"rtx3060", {0x2503, 0x2504}, 12, 360, 31.5, 0, 0, consumer},
    {"rtx3070", {0x2484}, 8, 448, 31.5, 0, 0, consumer},
    {"rtx3080", {0x2206}, 10, 760, 31.5, 0, 0, consumer},
    {"rtx3090", {0x2204}, 24, 936, 31.5, 4, 14, consumer},
    {"rtx3090-ti", {0x2203}, 24, 1008, 31.5, 4, 14, consumer},
    {"rtx4060", {0x2882}, 8, 272, 15.75, 0, 0, consumer},
    {"rtx4060-ti", {0x2803}, 8, 288, 15.75, 0, 0, consumer},
    {"rtx4060-ti-16gb", {0x2805}, 16, 288, 15.75, 0, 0, consumer},
    {"rtx4070", {0x2786}, 12, 504, 31.5, 0, 0, consumer},
    {"rtx4070-super", {0x2783}, 12, 504, 31.5, 0, 0, consumer},
    {"rtx4070-ti", {0x2782}, 12, 504, 31.5, 0, 0, consumer},
    {"rtx4070-ti-super", {0x2705}, 16, 672, 31.5, 0, 0, consumer},
    {"rtx4080", {0x2704}, 16, 717, 31.5, 0, 0, consumer},
    {"rtx4080-super", {0x2702}, 16, 736, 31.5, 0, 0, consumer},
    {"rtx4090", {0x2684, 0x2685}, 24, 1008, 31.5, 0, 0, consumer, {"RTX 4090 D"}},
    {"rtx5060", {0x2d05}, 8, 448, 31.5, 0, 0, consumer},
    {"rtx5060-ti", {0x2d04}, 16, 448, 31.5, 0, 0, consumer},
    {"rtx5070", {0x2f04}, 12, 672, 63, 0, 0, consumer},
    {"rtx5070-ti", {0x2c05}, 16, 896, 63, 0, 0, consumer},
    {"rtx5080", {0x2c02}, 16, 960, 63, 0, 0, consumer},
    {"rtx5090", {0x2b85, 0x2b87}, 32, 1792, 63, 0, 0, consumer, {"RTX 5090 D"}},
    {"mi100", {0x738c}, 32, 1229, 31.5, 3, 46, card},
    {"mi210", {0x740f}, 64, 1638, 31.5, 3, 50, card},
    {"mi250x", {0x7408, 0x740c}, 64, 1600, 36, 8, 50, card, {"MI250", "MI250X/MI250"}},
    {"mi300x", {0x74a1}, 192, 5300, 63, 7, 64, card},
    {"mi325x", {0x74a5}, 256, 6000, 63, 7, 64, card},
    {"mi355x", {0x75a3}, 288, 8000, 63, 7, 76.8, card},
});
// clang-format on

// A name in lower case, without punctuation and the words that tell no two models apart.
std::string essence(std::string_view name) {
  std::string text = lower_case(name);
  std::erase_if(text, [](unsigned char c) { return std::isalnum(c) == 0; });
  for (const char* word : {"nvidia", "tesla", "geforce", "amd", "instinct", "oam", "generation",
                           "blackwell", "workstation", "edition"}) {
    boost::erase_first(text, word);
  }
  return text;
}

}  // namespace

const GpuModel* find_gpu_model(std::string_view name) {
  const std::string wanted = essence(name);
  for (const GpuModel& model : gpu_models) {
    if (essence(model.name) == wanted) return &model;
    for (const std::string_view printed : model.printed_as) {
      if (!printed.empty() && essence(printed) == wanted) return &model;
    }
  }
  return nullptr;
}

const GpuModel& gpu_model_named(const std::string& name) {
  if (const GpuModel* model = find_gpu_model(name)) return *model;
  // The nearest name may be another card of the same chip, so all are listed.
  throw InputError{fmt::format(
      "the GPU model '{}' is not known; use one of {} (a100 and h100 are SXM unless named pcie), "
      "or the name that nvidia-smi prints for one, or describe it with --gpu-memory and "
      "--host-link",
      name, fmt::join(transformed(gpu_models, &GpuModel::name), ", "))};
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
