// Shardings in XLA's notation, and the window of the array that each device holds.
#pragma once

#include <memspace/op.h>

#include <string>
#include <string_view>
#include <vector>

namespace memspace::layout {

// The devices that XLA's numbers stand for.
struct Numbering {
  // The accelerators in the topology's order, and then its CPUs.
  Numbering(const Topology& topology);  // NOLINT(google-explicit-constructor)
  // Without a topology, each number stands for itself.
  explicit Numbering(std::size_t replicated_over);

  std::vector<DeviceId> devices;
  // `{replicated}` means the first so many: the accelerators, or all devices if there are none.
  std::size_t usual_count = 0;
};

// Throws InputError with a caret under the fault. The kind of space is left at its default.
Sharding parse_sharding(std::string_view text, std::size_t rank, const Numbering& numbering);
std::string sharding_text(const Sharding& sharding, std::size_t rank, const Numbering& numbering);

std::size_t replica_count(const Sharding& sharding);
// Of the device at that place in the sharding's list. An empty tile starts at the array's end.
Window window_of(const Sharding& sharding, const Dims& dims, std::size_t place);
bool is_even(const Sharding& sharding, const Dims& dims);
// The first device that holds other elements under one sharding than under the other.
std::optional<DeviceId> first_difference(const Sharding& a, const Sharding& b, const Dims& dims);

// In sharding_picture.cpp. A table with a column for each tile of the last axis, in which each
// device goes by its DeviceId.
std::string sharding_picture(const Sharding& sharding, const Dims& dims);
std::string window_text(const Window& window);  // "[0:2,4:8]"

}  // namespace memspace::layout
