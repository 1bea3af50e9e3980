// Edits that delete, bypass, replace and merge steps.
#include <algorithm>
#include <set>

#include "model/judge/dry_run.h"
#include "proptests/shrink/edits.h"

namespace memspace::shrinking {
namespace {

using reference::Action;
using reference::Objection;
using reference::Role;

// Calls `visit` with the first and the last step of each compiled group.
void for_each_group(const Program& program, const auto& visit) {
  for (std::size_t i = 0, first = 0; i < program.steps.size(); ++i) {
    if (opens_a_group(program.steps[i].op)) first = i;
    if (closes_a_group(program.steps[i].op)) visit(first, i);
  }
}

// With all that uses their results. A group loses both of its ends, or neither.
void erase_steps(Program& program, std::vector<bool> erased) {
  for_each_group(program, [&](std::size_t first, std::size_t last) {
    erased[first] = erased[last] = erased[first] || erased[last];
  });
  std::set<Name> lost;
  std::vector<Step> kept;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Op& op = program.steps[i].op;
    for_each_operand(op, [&](Name name) { erased[i] = erased[i] || lost.contains(name); });
    if (!erased[i]) {
      kept.push_back(std::move(program.steps[i]));
    } else if (op.result) {
      lost.insert(*op.result);
    }
  }
  program.steps = std::move(kept);
}

void erase_range(Program& program, std::size_t begin, std::size_t end) {
  std::vector<bool> erased(program.steps.size());
  for (std::size_t i = begin; i < end; ++i) erased[i] = true;
  erase_steps(program, erased);
}

// Drops the steps that only make something which nothing uses any more, `name` and its sources.
void erase_if_unused(Program& program, Name name) {
  std::optional<std::size_t> maker;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    const Op& op = program.steps[i].op;
    const std::vector<Name> used = operands_of(op);
    if (spec_of(op.kind()).action != Action::drop && std::ranges::count(used, name) > 0) return;
    if (op.result == name) maker = i;
  }
  if (!maker) return;
  const std::vector<Name> sources = operands_of(program.steps[*maker].op);
  erase_range(program, *maker, *maker + 1);
  for (const Name source : sources) erase_if_unused(program, source);
}

void replace_step(Program& program, std::size_t index, Op op) {
  const std::vector<Name> old = operands_of(program.steps[index].op);
  program.steps[index].op = std::move(op);
  for (const Name name : old) erase_if_unused(program, name);
}

bool same_sort(const Op& a, const Op& b) {
  const auto sort = [](const Op& op) { return std::max(*spec_of(op.kind()).makes, Role::buffer); };
  return a.result && b.result && sort(a) == sort(b);
}

// An earlier name takes the place of what step `index` makes.
void add_bypasses(const Program& program, std::size_t index, Edits& edits) {
  const Op& op = program.steps[index].op;
  for (std::size_t earlier = index; earlier-- > 0;) {
    if (!same_sort(op, program.steps[earlier].op)) continue;
    edits.emplace_back([=, old = *op.result, name = *program.steps[earlier].op.result](Program& p) {
      for (Step& step : p.steps) {
        for_each_operand(step.op, [&](Name& used) { used = used == old ? name : used; });
      }
      erase_if_unused(p, old);
    });
  }
}

// An array is made directly, as it came out.
void add_shortcuts(const Op& op, const Survey::Array& array, std::size_t index,
                   const Topology& topology, Edits& edits) {
  if (spec_of(op.kind()).action == Action::create) return;
  const auto add = [&](const Op::Body& body) {
    edits.emplace_back([=, result = op.result](Program& p) {
      replace_step(p, index, {body, result});
    });
  };
  add(allocation_like(array, {}).body);
  const SpaceId host =
      is_host(topology.space(array.space).kind) ? array.space : topology.host_space();
  const Shape plain =
      is_plain(array.shape) ? array.shape : Shape{array.shape.type, array.shape.dims};
  add(op::Host{plain, host, {Data::Kind::noise, index + 1}});
}

// A view of views becomes all but the first row of a new buffer.
void add_reviewing(const Op& op, const Survey::Array& array, std::size_t index,
                   const Program& program, Edits& edits) {
  const Dims& dims = array.shape.dims;
  if (spec_of(op.kind()).action != Action::view || dims.empty() || dims[0] == INT64_MAX) return;
  Shape whole{array.shape.type, dims};
  ++whole.dims[0];
  Dims start(dims.size(), 0);
  start[0] = 1;
  const Name host = unused_name(program), buffer = static_cast<Name>(index_of(host) + 1);
  const std::array<Step, 2> making{
      Step{{op::Host{whole, program.topology.host_space(), {Data::Kind::noise, index + 1}}, host}},
      Step{{op::Put{host, array.space}, buffer}}};
  const Op part{op::View{buffer, op::Select{start, dims, Dims(dims.size(), 1)}}, op.result};
  edits.emplace_back([=](Program& p) {
    p.steps.insert(p.steps.begin() + static_cast<int>(index), making.begin(), making.end());
    p.steps[index + making.size()].op = part;
    // What is left of the old array may be only written, which nothing then shows.
    std::vector<bool> kept(p.steps.size(), true);
    std::fill_n(kept.begin(), index, false);
    keep_steps(p, kept);
  });
}

// The values that step `index` puts in a buffer come from a new host array instead.
void add_reloading(const Op& op, const Survey::Array& array, std::size_t index,
                   const Program& program, Edits& edits) {
  if (spec_of(op.kind()).makes != Role::buffer) return;
  const Name fresh = unused_name(program);
  Layout layout = array.shape.layout;
  layout.strides.clear();
  const Op host{op::Host{{array.shape.type, array.shape.dims},
                         program.topology.host_space(),
                         {Data::Kind::noise, index + 1}},
                fresh};
  Op put{op::Put{fresh, array.space, Mode::copy, layout}, op.result};
  put.sharding = array.sharding;
  edits.emplace_back([=](Program& p) {
    p.steps.insert(p.steps.begin() + static_cast<int>(index), {host});
    replace_step(p, index + 1, put);
  });
}

// One operand of step `index` becomes an earlier name.
void add_rewirings(const Program& program, std::size_t index, Edits& edits) {
  const Op& op = program.steps[index].op;
  const std::vector<Name> used = operands_of(op);
  for (std::size_t nth = 0; nth < used.size(); ++nth) {
    const auto maker = std::ranges::find_if(
        program.steps, [&](const Step& step) { return step.op.result == used[nth]; });
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      const Op& other = program.steps[earlier].op;
      if (!same_sort(maker->op, other) || other.result == used[nth]) continue;
      Op rewired = op;
      std::size_t seen = 0;
      for_each_operand(rewired, [&](Name& name) { name = seen++ == nth ? *other.result : name; });
      edits.emplace_back([=](Program& p) { replace_step(p, index, rewired); });
    }
  }
}

// A step leaves its queue, or all do; `record` then `sync` of the event becomes a plain `sync`.
void add_unqueueings(const Program& program, const Survey& found, Edits& edits) {
  edits.emplace_back([](Program& p) {
    std::vector<bool> erased;
    for (Step& step : p.steps) {
      if (takes_a_queue(step.op.kind())) step.op.queue.reset();
      erased.push_back(spec_of(step.op.kind()).action == Action::schedule);
    }
    erase_steps(p, erased);
  });
  for (std::size_t index = 0; index < program.steps.size(); ++index) {
    Op op = program.steps[index].op;
    if (found.steps[index].waits) {
      edits.emplace_back([=](Program& p) { replace_step(p, index, sync_of_everything()); });
      const auto* sync = op.as<op::Sync>();
      for (const Step& maker : program.steps) {
        if (sync == nullptr || !sync->name || maker.op.result != sync->name) continue;
        edits.emplace_back(
            [=, queue = maker.op.queue](Program& p) { replace_step(p, index, {op::Sync{queue}}); });
      }
    } else if (op.queue && takes_a_queue(op.kind())) {
      op.queue.reset();
      edits.emplace_back([=](Program& p) { replace_step(p, index, op); });
    }
  }
}

// The caller does the work of one queue itself, and waits for the events that it waited for.
void add_dissolutions(const Program& program, Edits& edits) {
  for (const Step& maker : program.steps) {
    if (!maker.op.result || spec_of(maker.op.kind()).makes != Role::queue) continue;
    edits.emplace_back([queue = *maker.op.result](Program& p) {
      std::vector<bool> erased;
      for (Step& step : p.steps) {
        if (const auto* wait = step.op.as<op::Wait>(); wait != nullptr && step.op.queue == queue)
          step.op = {op::Sync{wait->event}};
        if (step.op.queue == queue && takes_a_queue(step.op.kind())) step.op.queue.reset();
        erased.push_back(step.op.result == queue);
      }
      erase_steps(p, erased);
    });
  }
}

Survey::Effect effect_of(const Op& op, const reference::Plan& plan,
                         const reference::Ledger& ledger) {
  const auto storage_of = [](const reference::Entry* entry) {
    return entry != nullptr && entry->has_storage() ? std::optional{entry->storage} : std::nullopt;
  };
  Survey::Effect effect{.features = plan.features,
                        .waits = plan.wait.has_value(),
                        .source = storage_of(plan.source().array),
                        .target = storage_of(plan.target().array),
                        .ended = storage_of(plan.dropped)};
  if (plan.target()) effect.written = plan.target().array->name;
  if (plan.dropped != nullptr && !plan.in_place) effect.ends = plan.dropped->name;
  for (const Name name : operands_of(op)) {
    const reference::Entry* operand = ledger.find(name);
    if (operand != nullptr && operand->alive && operand->is_array()) effect.arrays.push_back(name);
  }
  return effect;
}

}  // namespace

Survey survey(const Program& program) {
  judging::DryRun model{program, Capabilities::all(latest_level())};
  Survey found;
  found.made.resize(program.steps.size());
  for (StepIndex index = 0; index < program.steps.size(); ++index) {
    const Op& op = program.steps[index].op;
    const reference::Plan plan = model.plan(op);
    found.steps.push_back(effect_of(op, plan, model.machine().ledger()));
    if (plan.objection) {
      const Objection::Kind kind = plan.objection->kind;
      found.sound =
          found.sound && kind != Objection::Kind::race && kind != Objection::Kind::undefined;
      continue;
    }
    const reference::Entry* made = model.commit(op, plan, index);
    if (op.result && made != nullptr && made->is_array())
      found.made[index] = {made->shape, made->space, op.sharding};
  }
  return found;
}

void keep_steps(Program& program, std::vector<bool> kept) {
  std::set<Name> needed;
  for (std::size_t i = program.steps.size(); i-- > 0;) {
    const Op& op = program.steps[i].op;
    kept[i] = kept[i] || (op.result && needed.contains(*op.result));
    if (kept[i]) for_each_operand(op, [&](Name name) { needed.insert(name); });
  }
  for_each_group(program, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i <= last; ++i) kept[first] = kept[first] || kept[i];
    kept[last] = kept[first];
  });
  kept.flip();
  erase_steps(program, kept);
}

Op allocation_like(const Survey::Array& array, std::optional<Name> result) {
  Shape dense = array.shape;
  dense.layout.strides.clear();
  return {op::Alloc{dense, array.space}, result};
}

std::vector<Name> operands_of(const Op& op) {
  std::vector<Name> names;
  for_each_operand(op, [&](Name name) { names.push_back(name); });
  return names;
}

Name unused_name(const Program& program) {
  Name fresh{};
  for (const Step& step : program.steps) {
    if (step.op.result) fresh = std::max(fresh, static_cast<Name>(index_of(*step.op.result) + 1));
  }
  return fresh;
}

void erase_step(Program& program, StepIndex step) { erase_range(program, step, step + 1); }

void add_deletions(const Program& whole, Edits& edits) {
  const std::size_t count = whole.steps.size();
  for (std::size_t length = std::max<std::size_t>(count / 4, 1); length > 0; length /= 2) {
    for (std::size_t end = count; end >= length; end -= length) {
      edits.emplace_back([=](Program& program) { erase_range(program, end - length, end); });
    }
  }
}

void add_structural_edits(const Program& program, Edits& edits) {
  const std::size_t count = program.steps.size();
  add_deletions(program, edits);
  const Survey found = survey(program);
  add_unqueueings(program, found, edits);
  add_dissolutions(program, edits);
  // The rest grow with the square of the length.
  if (count > 80) return;
  for (std::size_t index = count; index-- > 0;) {
    const Op& op = program.steps[index].op;
    if (found.made[index]) add_shortcuts(op, *found.made[index], index, program.topology, edits);
    add_bypasses(program, index, edits);
    // An op that consumes its source may be there only to be rid of it.
    if (const auto ended = found.steps[index].ends; ended && op.result) {
      edits.emplace_back([=](Program& p) {
        p.steps.insert(p.steps.begin() + static_cast<int>(index) + 1, {free_of(*ended)});
        erase_range(p, index, index + 1);
      });
    }
  }
  for (std::size_t index = count; index-- > 0;) {
    if (found.made[index]) {
      add_reloading(program.steps[index].op, *found.made[index], index, program, edits);
      add_reviewing(program.steps[index].op, *found.made[index], index, program, edits);
    }
    add_rewirings(program, index, edits);
  }
}

std::optional<Program> moved_to(const Program& program, const Topology& topology) {
  Program moved = program;
  moved.topology = topology;
  bool whole = true;
  const auto counterpart = Overloaded{
      [&](SpaceId id) { return topology.find_space(program.topology.space(id).name); },
      [&](DeviceId id) { return topology.find_device(program.topology.device(id).name); }};
  for (Step& step : moved.steps) {
    for_each_place(step.op, [&](auto& id) {
      const auto found = counterpart(id);
      whole = whole && found;
      id = found.value_or(id);
    });
  }
  return whole ? std::optional{moved} : std::nullopt;
}

}  // namespace memspace::shrinking
