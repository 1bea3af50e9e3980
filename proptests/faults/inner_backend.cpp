#include "proptests/faults/inner_backend.h"

#include <algorithm>
#include <utility>

#include "model/offsets.h"
#include "model/program.h"

namespace memspace::faults {
namespace {

std::optional<Name> name_ended_by(const Op& op) {
  if (const auto* request = op.as<op::Free>()) return request->name;
  if (const auto* request = op.as<op::Import>()) return request->descriptor;
  if (const auto* put = op.as<op::Put>(); put && put->mode == Mode::donate) return put->source;
  if (const auto* update = op.as<op::Update>(); update && update->donate) return update->base;
  return std::nullopt;
}

bool shares_its_source(const Object& made) {
  if (made.source == nullptr || made.source->block == nullptr) return false;
  const OpKind kind = made.maker.kind();
  return kind == OpKind::view || kind == OpKind::wrap || kind == OpKind::export_ ||
         (made.address != 0 && made.address == made.source->address);
}

bool sets_a_newer_option(const Op& op) {
  return std::ranges::any_of(spec_of(op.kind()).gated,
                             [&](const Field& option) { return is_set(option, op); });
}

}  // namespace

bool InnerBackend::is_newer(const Op& op) const {
  bool newer = op.later.index() != 0 || sets_a_newer_option(op);
  for_each_operand(op, [&](Name name) {
    const Object* operand = find(name);
    newer |= operand != nullptr && operand->newer;
  });
  return newer && op.kind() != OpKind::free;
}

bool InnerBackend::has_shards(const Op& op) const {
  bool sharded = op.sharding != nullptr;
  for_each_operand(op, [&](Name name) {
    const Object* operand = find(name);
    sharded |= operand != nullptr && operand->maker.sharding;
  });
  return sharded;
}

void InnerBackend::reset() {
  next_ = top_;
  objects_.clear();
  blocks_.clear();
  names_.clear();
  renamed_.clear();
  pending_ = in_a_group_ = group_suspended_ = false;
}

const Object* InnerBackend::find(Name name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? nullptr : found->second;
}

const Object* InnerBackend::find(Name name, Role role) const {
  const Object* object = find(name);
  return object != nullptr && object->role == role ? object : nullptr;
}

const Object* InnerBackend::array(Name name) const {
  const Object* object = find(name, Role::buffer);
  return object != nullptr ? object : find(name, Role::host);
}

Name InnerBackend::inner_name(Name name) const {
  const auto found = renamed_.find(name);
  return found == renamed_.end() ? name : found->second;
}

void InnerBackend::bind(const Op& op, const Outcome& outcome) {
  Object made{.name = *name_bound_by(op), .maker = op};
  for_each_operand(op, [&](Name name) { made.source = made.source ? made.source : find(name); });
  const bool views = op.kind() == OpKind::view && made.source != nullptr;
  made.role = views ? made.source->role : spec_of(op.kind()).makes.value_or(Role::buffer);
  if (const auto* queue = op.as<op::Queue>()) made.device = queue->device;
  if (made.role == Role::event && made.source != nullptr) made.device = made.source->device;
  const bool has_storage = made.role != Role::queue && made.role != Role::event;
  if (has_storage && !(outcome.description && size_fits(outcome.description->shape))) return;

  if (!op.result) drop(made.name);
  Object& object = objects_.emplace_back(std::move(made));
  names_[object.name] = &object;
  if (!has_storage) return;
  object.shape = outcome.description->shape;
  object.space = outcome.description->space;
  object.address = outcome.description->address.value_or(0);
  const std::uint64_t base =
      object.address + lowest_offset(object.shape) * byte_width(object.shape.type);
  object.block = shares_its_source(object) ? object.source->block
                                           : &blocks_.emplace_back(Block{&object, base});
  // What comes of a sharded array may share a block that is not known here.
  object.newer = ((object.shares() || object.role == Role::host) && is_newer(op)) || has_shards(op);
  object.block->holders.push_back(&object);
  object.block->queued |= op.queue.has_value();
}

void InnerBackend::drop(Name name) {
  const auto node = names_.extract(name);
  if (node.empty()) return;
  Object& object = *node.mapped();
  object.alive = false;
  if (object.block != nullptr) std::erase(object.block->holders, &object);
}

void InnerBackend::note(const Outcome& outcome) {
  released_.insert(released_.end(), outcome.released.begin(), outcome.released.end());
  if (outcome.status == Status::broken && !breakdown_) breakdown_ = outcome;
}

Outcome InnerBackend::pass(const Op& op) {
  if (in_a_group_ && !closes_a_group(op) && !can_be_compiled(op) &&
      !std::exchange(group_suspended_, true)) {
    note(backend_.apply(op_with(op::End{})));
  }
  std::optional<Op> translated;
  if (!renamed_.empty())
    for_each_operand(translated.emplace(op), [&](Name& name) { name = inner_name(name); });
  Outcome outcome = backend_.apply(translated ? *translated : op);
  note(outcome);
  if (closes_a_group(op)) in_a_group_ = false;
  if (!outcome.ok()) return outcome;

  in_a_group_ |= opens_a_group(op);
  if (op.queue) {
    pending_ = true;
    for_each_operand(op, [&](Name name) {
      if (const Object* used = find(name); used && used->block) used->block->queued = true;
    });
  }
  if (name_bound_by(op)) bind(op, outcome);
  if (const auto ended = name_ended_by(op); ended && !outcome.source_kept) drop(*ended);
  return outcome;
}

Outcome InnerBackend::prefer(const Op& op, Op::Body instead) {
  Outcome outcome = pass({std::move(instead), op.result, op.queue, op.fail});
  return outcome.ok() ? outcome : pass(op);
}

const Object* InnerBackend::make(Op::Body body, std::optional<Name> queue) {
  return make(Op{std::move(body), {}, queue});
}

const Object* InnerBackend::make(Op op) {
  const Name name = op.result.emplace(hidden_name());
  if (pass(op).ok()) scratch_.push_back(name);
  return find(name);
}

void InnerBackend::keep(const Object& hidden) { std::erase(scratch_, hidden.name); }

const Object& InnerBackend::hide(Name name) {
  auto node = names_.extract(name);
  Object& object = *node.mapped();
  node.key() = object.name = hidden_name();
  names_.insert(std::move(node));
  renamed_[object.name] = inner_name(name);
  renamed_[name] = hidden_name();
  return object;
}

Outcome InnerBackend::replace(Name name, const Object& hidden) {
  if (find(name) != nullptr) pass({op::Free{name}});
  keep(hidden);
  renamed_[name] = inner_name(hidden.name);
  auto node = names_.extract(hidden.name);
  node.key() = node.mapped()->name = name;
  names_.insert(std::move(node));
  return pass({op::Describe{name}});
}

void InnerBackend::settle() {
  if (std::exchange(pending_, false)) pass({op::Sync{}});
}

Bytes InnerBackend::values(const Object& array, const std::optional<Window>& window) {
  settle();
  if (!window) return pass({op::Read{array.name}}).bytes;
  const Object* box = make(op::Host{{array.shape.type, window->size}, topology().host_space()});
  const Window all{Dims(window->size.size(), 0), window->size};
  if (box == nullptr || !pass({op::Copy{array.name, box->name, window, all}}).ok()) return {};
  return pass({op::Read{box->name}}).bytes;
}

Bytes InnerBackend::raw(const Object& array) {
  settle();
  return pass({op::Raw{array.name}}).bytes;
}

void InnerBackend::overwrite(const Object& array, Bytes values,
                             const std::optional<Window>& window) {
  const Shape box{array.shape.type, window ? window->size : array.shape.dims};
  if (values.empty() || std::cmp_not_equal(values.size(), byte_size(box))) return;
  if (const int bits = value_bits(box.type); bits < 8) {
    for (std::byte& value : values) value &= static_cast<std::byte>((1 << bits) - 1);
  }
  settle();
  const Object* host =
      make(op::Host{box, topology().host_space(), {Data::Kind::values, 0, std::move(values)}});
  if (host == nullptr) return;
  const auto from = window ? std::optional{Window{Dims(box.rank(), 0), box.dims}} : std::nullopt;
  pass({op::Copy{host->name, array.name, from, window}});
}

Outcome InnerBackend::finish(Outcome outcome) {
  for (const Name name : std::exchange(scratch_, {})) pass({op::Free{name}});
  if (std::exchange(group_suspended_, false)) note(backend_.apply(op_with(op::Compiled{})));
  std::erase_if(released_,
                [&](Name name) { return index_of(name) > next_ && index_of(name) <= top_; });
  outcome.released = std::exchange(released_, {});
  return std::exchange(breakdown_, std::nullopt).value_or(std::move(outcome));
}

}  // namespace memspace::faults
