// The buffers of a scheduled module, and the steps of the schedule during which each is live.
#pragma once

#include "model/hlo/module.h"

namespace memspace::hlo {

// Steps from `first` to `last`, both included, during which a buffer holds one value.
struct Life {
  std::uint32_t first, last;
  const Instruction* instruction;  // that makes the value
  const ValueShape* shape;
};

struct Buffer {
  // A buffer with several of these roles has the last.
  enum class Role : std::uint8_t { temporary, output, constant, argument };

  Role role = Role::temporary;
  bool is_output = false;  // so is a donated argument
  std::int64_t space = 0;
  std::uint64_t bytes = 0;
  std::vector<Life> lives;  // in order, and with no step in common
};

std::string_view to_string(Buffer::Role role);

struct Liveness {
  // A callee's instructions come before that of its caller: a loop's once, and every branch's.
  std::vector<const Instruction*> steps;
  std::vector<Buffer> buffers;
};

// Why a module's memory cannot be told, and the cure.
class NoLiveness : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws NoLiveness, or InputError for an attribute that cannot be read.
Liveness liveness_of(const Module& module);

}  // namespace memspace::hlo
