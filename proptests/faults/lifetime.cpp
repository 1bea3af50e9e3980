// Faults in when storage is released.
#include <algorithm>
#include <utility>

#include "model/program.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

// A caching allocator that knows nothing of queues. Only blocks that queued work has used are
// cached, since reusing any other does no harm.
class ReusesAtOnce {
 public:
  Outcome operator()(InnerBackend& inner, const Op& op) {
    if (const auto* request = op.as<op::Free>()) {
      const Object* buffer = inner.find(request->name, Role::buffer);
      if (buffer == nullptr || !is_cacheable(*buffer)) return inner.pass(op);
      cached_.push_back(&inner.hide(request->name));
      return {};
    }
    if (op.kind() == OpKind::usage) flush(inner);
    Outcome outcome = inner.pass(op);
    if (outcome.status == Status::out_of_memory && !cached_.empty()) {
      flush(inner);
      return inner.pass(op);
    }
    const Object* result = op.result ? fresh_result(inner, op) : nullptr;
    if (result == nullptr || result->role != Role::buffer) return outcome;
    const Object* reused = take_block_for(inner, *result);
    if (reused == nullptr) return outcome;
    if (op.kind() != OpKind::alloc)
      inner.pass({op::Copy{result->name, reused->name}, {}, op.queue});
    return inner.replace(*op.result, *reused);
  }

 private:
  static bool is_cacheable(const Object& buffer) {
    const Block& block = *buffer.block;
    return block.queued && block.holders.size() == 1 && block.first->role == Role::buffer &&
           byte_size(buffer.shape) == byte_size(block.first->shape) && !was_lent(buffer);
  }

  // A descriptor's release is reported, so holding it back would show as another fault.
  static bool was_lent(const Object& buffer) {
    for (const Object* object = &buffer; object->shares(); object = object->source) {
      if (object->maker.kind() != OpKind::view) return true;
    }
    return false;
  }

  const Object* take_block_for(InnerBackend& inner, const Object& result) {
    const auto found = std::ranges::find_if(cached_, [&](const Object* old) {
      return old->space == result.space && byte_size(old->shape) == byte_size(result.shape);
    });
    if (found == cached_.end()) return nullptr;
    const Object& old = **found;
    const Object* reused = old.shape == result.shape
                               ? &old
                               : inner.make(op::View{old.name, op::Bitcast{result.shape}});
    if (reused == nullptr) return nullptr;
    if (reused != &old) inner.pass({op::Free{old.name}});
    cached_.erase(found);
    return reused;
  }

  void flush(InnerBackend& inner) {
    for (const Object* old : std::exchange(cached_, {})) inner.pass({op::Free{old->name}});
  }

  std::vector<const Object*> cached_;
};

Outcome deletes_on_failed_import(InnerBackend& inner, const Op& op) {
  const Object* descriptor = imported_by(inner, op);
  Outcome outcome = inner.pass(op);
  const bool failed_late =
      outcome.status == Status::out_of_memory || (!outcome.ok() && op.fail != 0);
  if (descriptor != nullptr && failed_late) inner.released().push_back(descriptor->name);
  return outcome;
}

Outcome forgets_deleter(std::vector<Name>& forgotten, InnerBackend& inner, const Op& op) {
  const Object* descriptor = imported_by(inner, op);
  Outcome outcome = inner.pass(op);
  const Object* result = descriptor != nullptr ? inner.array(*op.result) : nullptr;
  if (result != nullptr && result->shares()) forgotten.push_back(descriptor->name);
  std::erase_if(inner.released(),
                [&](Name name) { return std::ranges::count(forgotten, name) > 0; });
  return outcome;
}

// An upload allocates first, so what fails after that is its transfer.
Outcome leaks_failed_upload(InnerBackend& inner, const Op& op) {
  const Transfer t = as_put(inner, op, Role::host);
  Outcome outcome = inner.pass(op);
  if (!t || outcome.status != Status::refused || op.fail < 2 || t.put->mode == Mode::alias) {
    return outcome;
  }
  const Shape shape{t.source->shape.type, t.source->shape.dims, t.put->layout.value_or(Layout{})};
  if (const Object* leaked = inner.make(op::Alloc{shape, t.space})) inner.keep(*leaked);
  return outcome;
}

Outcome frees_twice(std::vector<Name>& freed, InnerBackend& inner, const Op& op) {
  const auto* request = op.as<op::Free>();
  if (request == nullptr) return inner.pass(op);
  if (std::ranges::count(freed, request->name) > 0) return {};
  if (inner.find(request->name, Role::buffer) != nullptr) freed.push_back(request->name);
  return inner.pass(op);
}

}  // namespace

std::vector<Fault> lifetime_faults() {
  return {
      {"free-ignores-pending-work", Rule::life_held,
       "A freed block goes to the next buffer of its size, though queued work still uses it.",
       ReusesAtOnce{}, Fault::Needs::runtime},
      {"deleter-twice-on-failed-import", Rule::life_released,
       "An import that fails late runs the deleter, and leaves the descriptor to run it again.",
       deletes_on_failed_import},
      {"import-deleter-never-called", Rule::life_released,
       "The deleter of memory that an import shares never runs.",
       std::bind_front(forgets_deleter, std::vector<Name>{})},
      {"failed-upload-leaks", Rule::error_clean,
       "An upload whose transfer fails keeps the buffer that it allocated.", leaks_failed_upload,
       Fault::Needs::runtime},
      invented({"double-free-accepted", Rule::life_dead, "A buffer can be freed a second time.",
                std::bind_front(frees_twice, std::vector<Name>{})}),
  };
}

}  // namespace memspace::faults
