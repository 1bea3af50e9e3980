// Faults in when storage is released.
#include <algorithm>
#include <set>
#include <utility>

#include "model/program.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

using Cache = std::vector<const Object*>;  // hidden buffers that the program has freed

const Object* take_block_for(Cache& cache, InnerBackend& inner, const Object& result) {
  const auto found = std::ranges::find_if(cache, [&](const Object* old) {
    return old->space == result.space && byte_size(old->shape) == byte_size(result.shape);
  });
  if (found == cache.end()) return nullptr;
  const Object& old = **found;
  const Object* reused =
      old.shape == result.shape ? &old : inner.make(op::View{old.name, op::Bitcast{result.shape}});
  if (reused == nullptr) return nullptr;
  if (reused != &old) inner.pass({op::Free{old.name}});
  cache.erase(found);
  return reused;
}

// Moves the buffer that the op has made, if any, to a cached block of its size.
Outcome reuse_block(Cache& cache, InnerBackend& inner, const Op& op, Outcome outcome) {
  const Object* result = op.result ? fresh_result(inner, op) : nullptr;
  if (result == nullptr || result->role != Role::buffer) return outcome;
  const Object* reused = take_block_for(cache, inner, *result);
  if (reused == nullptr) return outcome;
  if (op.kind() != OpKind::alloc) inner.pass({op::Copy{result->name, reused->name}, {}, op.queue});
  return inner.replace(*op.result, *reused);
}

void flush(Cache& cache, InnerBackend& inner) {
  for (const Object* old : std::exchange(cache, {})) inner.pass({op::Free{old->name}});
}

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
    if (op.kind() == OpKind::usage) flush(cached_, inner);
    Outcome outcome = inner.pass(op);
    if (outcome.status == Status::out_of_memory && !cached_.empty()) {
      flush(cached_, inner);
      return inner.pass(op);
    }
    return reuse_block(cached_, inner, op, std::move(outcome));
  }

 private:
  static bool is_cacheable(const Object& buffer) {
    const Block& block = *buffer.block;
    return block.queued && block.holders.size() == 1 && block.first->role == Role::buffer &&
           byte_size(buffer.shape) == byte_size(block.first->shape) && !was_lent(buffer) &&
           !buffer.newer;  // or the next buffer would be read-only or lazy too
  }

  // A descriptor's release is reported, so holding it back would show as another fault.
  static bool was_lent(const Object& buffer) {
    for (const Object* object = &buffer; object->shares(); object = object->source) {
      if (object->maker.kind() != OpKind::view) return true;
    }
    return false;
  }

  Cache cached_;
};

// An allocator of device memory that keeps a freed block from reuse while queued work needs it, but
// for one gap.
class GuardedPool {
 public:
  enum class Gap : std::uint8_t {
    shifted_views,  // it looks a block up by the address of the operand, and may find none
    merged_lists,  // an allocation that finds no room takes all free blocks, and drops their guards
  };
  explicit GuardedPool(Gap gap) : gap_{gap} {}

  Outcome operator()(InnerBackend& inner, const Op& op) {
    if (op.kind() == OpKind::usage) give_back(inner);
    Outcome outcome;
    // The backend would wait for pending work before it gave up, which this allocator does not.
    if (!guarded_.empty() && exceeds_capacity(inner, op)) {
      outcome = {Status::out_of_memory, "the pool cannot grow that far"};
    } else if (!holds_back(inner, op)) {
      outcome = inner.pass(op);
      if (outcome.status == Status::out_of_memory && give_back(inner)) outcome = inner.pass(op);
    }
    if (const auto space = space_without_room(inner, op, outcome)) merge(*space);
    if (outcome.ok() && op.queue) note_uses(inner, op);
    sort_unused(inner);
    return reuse_block(unguarded_, inner, op, std::move(outcome));
  }

 private:
  bool holds_back(InnerBackend& inner, const Op& op) {
    const auto* request = op.as<op::Free>();
    const Object* buffer = request != nullptr ? inner.find(request->name) : nullptr;
    if (!on_a_device(inner, buffer) || buffer->shares() || buffer->empty() || buffer->newer)
      return false;
    freed_.push_back(&inner.hide(request->name));
    return true;
  }

  static bool exceeds_capacity(const InnerBackend& inner, const Op& op) {
    const auto* alloc = op.as<op::Alloc>();
    if (alloc == nullptr || !size_fits(alloc->shape)) return false;
    const auto capacity = inner.topology().space(space_of(alloc->place, inner.topology())).capacity;
    return capacity && std::cmp_greater(byte_size(alloc->shape), *capacity);
  }

  void note_uses(const InnerBackend& inner, const Op& op) {
    const auto* fill = op.as<op::Fill>();
    const Object* written = fill != nullptr ? inner.array(fill->target) : as_copy(inner, op).target;
    if (gap_ == Gap::merged_lists) {
      if (written != nullptr) at_risk_.insert(written->block);
      return;
    }
    const bool looks_up = op.kind() == OpKind::copy || op.kind() == OpKind::compute;
    for_each_operand(op, [&](Name name) {
      if (const Object* used = inner.array(name))
        (looks_up && offset_in_block(*used) != 0 ? at_risk_ : recorded_).insert(used->block);
    });
  }

  // A block that is safe to reuse is simply freed.
  void sort_unused(InnerBackend& inner) {
    for (const Object* old : std::exchange(freed_, {})) {
      if (old->block->holders.size() > 1) {
        freed_.push_back(old);
      } else if (at_risk_.contains(old->block) && !recorded_.contains(old->block)) {
        (gap_ == Gap::merged_lists ? guarded_ : unguarded_).push_back(old);
      } else {
        inner.pass({op::Free{old->name}});
      }
    }
  }

  void merge(SpaceId space) {
    for (const Object* old : std::exchange(guarded_, {}))
      (old->space == space ? unguarded_ : guarded_).push_back(old);
  }

  // Whether it had anything.
  bool give_back(InnerBackend& inner) {
    const bool any = !freed_.empty() || !guarded_.empty() || !unguarded_.empty();
    for (Cache* cache : {&freed_, &guarded_, &unguarded_}) flush(*cache, inner);
    return any;
  }

  Gap gap_;
  Cache freed_;  // whose blocks have other holders still
  Cache guarded_, unguarded_;
  std::set<const Block*> at_risk_, recorded_;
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
      at_level_2({"import-deleter-never-called", Rule::life_released,
                  "The deleter of memory that an import shares never runs.",
                  std::bind_front(forgets_deleter, std::vector<Name>{})}),
      {"failed-upload-leaks", Rule::error_clean,
       "An upload whose transfer fails keeps the buffer that it allocated.", leaks_failed_upload,
       Fault::Needs::runtime},
      with_culprits({"copy", "compute"},
                    {"use-of-shifted-view-not-recorded", Rule::life_held,
                     "A queued copy or compute does not hold a device block that it uses through a "
                     "view with an offset.",
                     GuardedPool{GuardedPool::Gap::shifted_views}, Fault::Needs::runtime}),
      with_culprits({"alloc"},
                    {"failed-alloc-unguards-free-blocks", Rule::life_held,
                     "After an alloc finds no room, a freed device block is reused though a queued "
                     "write is pending.",
                     GuardedPool{GuardedPool::Gap::merged_lists}, Fault::Needs::runtime}),
      invented({"double-free-accepted", Rule::life_dead, "A buffer can be freed a second time.",
                std::bind_front(frees_twice, std::vector<Name>{})}),
  };
}

}  // namespace memspace::faults
