// The faults of each area. docs/rules.md gives their sources.
#pragma once

#include <algorithm>
#include <vector>

#include "proptests/faults/faults.h"
#include "proptests/faults/memory.h"

namespace memspace::faults {

std::vector<Fault> space_faults();
std::vector<Fault> copy_faults();
std::vector<Fault> alias_faults();
std::vector<Fault> layout_faults();
std::vector<Fault> view_faults();
std::vector<Fault> lifetime_faults();
std::vector<Fault> order_faults();
std::vector<Fault> limit_faults();
std::vector<Fault> descriptor_faults();
std::vector<Fault> history_faults();
// Of level 2.
std::vector<Fault> conversion_faults();
std::vector<Fault> change_faults();
std::vector<Fault> sharding_faults();

// Marks a fault that restates no bug report.
inline Fault invented(Fault fault) {
  fault.shipped = false;
  return fault;
}

inline Fault with_culprits(std::vector<std::string> kinds, Fault fault) {
  fault.culprits = std::move(kinds);
  return fault;
}

inline Fault at_level_2(Fault fault) {
  fault.level = 2;
  return fault;
}

// An op's body and its operands, if it is of that kind and they are alive and of the role asked.
struct Transfer {
  const op::Put* put = nullptr;
  const Object* source = nullptr;
  SpaceId space{};
  explicit operator bool() const { return source != nullptr; }
};
inline Transfer as_put(const InnerBackend& inner, const Op& op, Role from) {
  const auto* put = op.as<op::Put>();
  if (put == nullptr) return {};
  return {put, inner.find(put->source, from), space_of(put->place, inner.topology())};
}

struct Copying {
  const op::Copy* copy = nullptr;
  const Object* source = nullptr;
  const Object* target = nullptr;
  explicit operator bool() const { return source != nullptr && target != nullptr; }
  bool between_buffers() const {
    return *this && source->role == Role::buffer && target->role == Role::buffer;
  }
};
inline Copying as_copy(const InnerBackend& inner, const Op& op) {
  const auto* copy = op.as<op::Copy>();
  if (copy == nullptr) return {};
  return {copy, inner.array(copy->source), inner.array(copy->target)};
}

inline const Object* imported_by(const InnerBackend& inner, const Op& op) {
  const auto* request = op.as<op::Import>();
  return request != nullptr ? inner.find(request->descriptor, Role::descriptor) : nullptr;
}

// The op's result, if it has storage of its own.
inline const Object* fresh_result(const InnerBackend& inner, const Op& op) {
  const Object* result = inner.array(*op.result);
  return result != nullptr && !result->shares() && !result->empty() ? result : nullptr;
}

// That of an alloc which has run out of memory, or has failed as if it had.
inline std::optional<SpaceId> space_without_room(const InnerBackend& inner, const Op& op,
                                                 const Outcome& outcome) {
  const auto* alloc = op.as<op::Alloc>();
  const bool failed = outcome.status == Status::out_of_memory || (!outcome.ok() && op.fail == 1);
  if (alloc == nullptr || !failed) return std::nullopt;
  return space_of(alloc->place, inner.topology());
}

inline bool on_a_device(const InnerBackend& inner, const Object* array) {
  return array != nullptr && array->role == Role::buffer &&
         !is_host(inner.topology().space(array->space).kind);
}

// In bytes, from the start of its block to the element at index 0.
inline std::uint64_t offset_in_block(const Object& array) {
  return array.empty() ? 0 : array.address - array.block->base;
}

inline bool cpu_addresses(const Topology& topology, SpaceId space) {
  const auto is_cpu = [&](DeviceId device) { return topology.device(device).kind == "cpu"; };
  return std::ranges::any_of(topology.space(space).devices, is_cpu);
}

}  // namespace memspace::faults
