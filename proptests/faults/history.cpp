// Faults in what an op that seems to change nothing leaves behind for later ones.
#include <map>
#include <utility>

#include "model/reference/traits.h"
#include "proptests/faults/areas.h"

namespace memspace::faults {
namespace {

Outcome caches_reads(std::map<const Object*, Bytes>& cache, InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  const auto* read = op.as<op::Read>();
  const Object* buffer = read != nullptr ? inner.find(read->source, Role::buffer) : nullptr;
  if (buffer != nullptr && outcome.ok() && read->minor_to_major.empty() &&
      !cpu_addresses(inner.topology(), buffer->space)) {
    outcome.bytes = cache.try_emplace(buffer, outcome.bytes).first->second;
  }
  return outcome;
}

Outcome keeps_last_error(bool& pending, InnerBackend& inner, const Op& op) {
  const Topology& topology = inner.topology();
  const auto* compute = op.as<op::Compute>();
  if (compute != nullptr && topology.device(compute->device).kind != "cpu" &&
      std::exchange(pending, false))
    return Outcome::refusal("the launch failed: out of memory");
  Outcome outcome = inner.pass(op);
  if (const auto space = space_without_room(inner, op, outcome))
    pending |= !is_host(topology.space(*space).kind);
  return outcome;
}

// A wrap is left out, since it would outlive its owner's storage.
std::vector<const Object*> reshaped_views(const InnerBackend& inner) {
  const auto is_wrap = [](const Object* holder) { return holder->maker.kind() == OpKind::wrap; };
  std::vector<const Object*> views;
  for (const Block& block : inner.blocks()) {
    if (!on_a_device(inner, block.first) || std::ranges::any_of(block.holders, is_wrap)) continue;
    for (const Object* holder : block.holders) {
      const auto* view = holder->maker.as<op::View>();
      if (view != nullptr && !holder->newer && std::holds_alternative<op::Reshape>(view->how) &&
          holder->source->alive && !holder->empty() && is_row_major(holder->shape) &&
          byte_size(holder->shape) <= reference::huge_bytes) {
        views.push_back(holder);
      }
    }
  }
  return views;
}

// A lazy runtime computes every live array at a barrier, each into memory of its own.
Outcome materialises_views(InnerBackend& inner, const Op& op) {
  Outcome outcome = inner.pass(op);
  const auto* sync = op.as<op::Sync>();
  if (sync == nullptr || sync->name) return outcome;
  for (const Object* view : reshaped_views(inner)) {
    if (const Object* own = inner.make(op::Put{view->name, view->space, Mode::copy, Layout{}}))
      inner.replace(view->name, *own);
  }
  return outcome;
}

}  // namespace

std::vector<Fault> history_faults() {
  return {
      with_culprits({"read"}, {"second-read-is-stale", Rule::data_values,
                               "A buffer that the host does not address gives, at every read, what "
                               "it gave at the first.",
                               std::bind_front(caches_reads, std::map<const Object*, Bytes>{})}),
      with_culprits({"alloc"}, {"failed-alloc-fails-next-compute", Rule::error_clean,
                                "After an alloc finds no room on a device, the next compute that "
                                "is not on a CPU is refused.",
                                std::bind_front(keeps_last_error, false)}),
      with_culprits(
          {"sync"},
          {"sync-detaches-reshaped-views", Rule::view_elements,
           "A sync of everything gives each reshaped view of a device buffer storage of its own.",
           materialises_views}),
  };
}

}  // namespace memspace::faults
