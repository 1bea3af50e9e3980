// Vendors' figures for common GPUs, for what a source leaves out.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace memspace::topo {

struct GpuModel {
  std::string_view name;
  std::array<unsigned, 2> pci_devices;
  double memory_gb;
  double memory_gbps;
  double host_link_gbps;  // per direction, as is the next but one
  int lanes;              // NVLinks or xGMI links
  double lane_gbps;
  enum class Board : std::uint8_t {
    consumer,  // no peer access over PCIe
    card,
    meshed,     // always sold with its lanes wired up
    coherent,   // on one module with a CPU
    integrated  // the same, and without memory of its own
  } board;
  std::array<std::string_view, 2> printed_as;  // by nvidia-smi, where more than `name` says
};

// By its short name, or as nvidia-smi or rocm-smi prints it. Null if it is not known.
const GpuModel* find_gpu_model(std::string_view name);
// Throws InputError for an unknown name.
const GpuModel& gpu_model_named(const std::string& name);
const GpuModel* gpu_model_with_id(unsigned pci_device);

// Whether a PCI function of this class and vendor (0 if unknown) is an accelerator, which the VGA
// chip of a management controller is not.
bool is_gpu(unsigned pci_class, unsigned vendor);

}  // namespace memspace::topo
