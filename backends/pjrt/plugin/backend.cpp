#include "backends/pjrt/plugin/backend.h"

#include "backends/pjrt/plugin/shapes.h"

namespace memspace::pjrt {
namespace {

void require_whole_bytes(Type type) {
  if (value_bits(type) < 8 && type != Type::pred) {
    throw Refusal{"a PJRT layout does not say whether elements are packed"};
  }
}

// XLA gives a memory alone. Some programs give its device too, which the memory should overrule.
PJRT_Device* device_beside(const Client& client, const Place& place, std::uint64_t schedule) {
  const bool alone = client.memory_for(place) != nullptr && (schedule & 4) == 0;
  return alone ? nullptr : client.device_for(place);
}

}  // namespace

PluginBackend::PluginBackend(const std::string& path, const std::vector<std::string>& options)
    : client_{path, options}, remarks_{{client_.summary()}} {}

PluginBackend::~PluginBackend() { release_all(); }

void PluginBackend::declare(const Capabilities& capabilities,
                            const std::vector<std::string>& remarks, Crashes crashes) {
  capabilities_ = capabilities;
  remarks_.lines.insert(remarks_.lines.end(), remarks.begin(), remarks.end());
  crashes_ = std::move(crashes);
}

Outcome PluginBackend::apply(const Op& op) {
  Outcome outcome;
  result_ = op.result.value_or(Name{});
  crashes_.enter(op.kind());
  try {
    outcome = attempt(op);
    outcome.released = loans_.collect();
    client_.api().throw_kept_error();
    crashes_.leave(op.kind());
  } catch (const Violation& violation) {
    outcome = {Status::broken, violation.what()};
  }
  return outcome;
}

void PluginBackend::release_all() {
  for (const auto& entry : named_) {
    if (entry.second.buffer) client_.api().clean_up([&] { entry.second.buffer->wait(); });
  }
  named_.clear();
  loans_.reset();
}

void PluginBackend::reset(std::uint64_t schedule) {
  schedule_ = schedule;
  crashes_.enter(Crashes::in_reset);
  release_all();
  client_.api().throw_kept_error();
  crashes_.leave(Crashes::in_reset);
}

void PluginBackend::before_exit() {
  release_all();
  adder_.forget();
  client_.destroy();
  client_.api().throw_kept_error();
  crashes_.throw_unless_repeated();
}

PluginBackend::Named& PluginBackend::named(Name name) {
  const auto found = named_.find(name);
  if (found == named_.end()) throw Refusal{"the name is not alive"};
  return found->second;
}

std::shared_ptr<Buffer> PluginBackend::adopt(PJRT_Buffer* handle, const Shape& shape,
                                             const Place& place) const {
  return std::make_shared<Buffer>(client_, handle, Description{shape, space_of(place, topology())});
}

Outcome PluginBackend::bind(std::shared_ptr<Buffer> buffer) {
  buffer->wait();
  const Description seen = buffer->describe();
  named_[result_].buffer = std::move(buffer);
  return {.description = seen};
}

template <>
Outcome PluginBackend::run(const op::Host& host) {
  if (host.space != topology().host_space()) throw Refusal{"PJRT allocates no host arrays"};
  HostArray array{host.shape, host.space, host.data, host.misalign};
  named_[result_] = {array, loans_.hold_for(result_)};
  return {.description = array.describe()};
}

template <>
Outcome PluginBackend::run(const op::Alloc& alloc) {
  const Shape& shape = alloc.shape;
  LayoutArgument layout{shape};
  const auto made =
      MEMSPACE_PJRT(client_.api(), Client_CreateUninitializedBuffer, .client = client_.handle(),
                    .shape_dims = shape.dims.data(), .shape_num_dims = shape.rank(),
                    .shape_element_type = pjrt_type(shape.type), .shape_layout = layout.get(),
                    .device = device_beside(client_, alloc.place, schedule_),
                    .memory = client_.memory_for(alloc.place));
  return bind(adopt(made.buffer, shape, alloc.place));
}

template <>
Outcome PluginBackend::run(const op::Put& put) {
  if (put.mode == Mode::alias || put.mode == Mode::donate) {
    throw Refusal{"no PJRT transfer must alias, or donates"};
  }
  const Named& source = named(put.source);
  return source.host ? upload(put, source) : transfer(put, *source.buffer);
}

PJRT_HostBufferSemantics PluginBackend::semantics_of(const op::Put& put) const {
  if (put.mode == Mode::may_alias) {
    return (schedule_ & 2) != 0 ? PJRT_HostBufferSemantics_kMutableZeroCopy
                                : PJRT_HostBufferSemantics_kImmutableZeroCopy;
  }
  return put.host_until == HostUntil::done || (schedule_ & 1) != 0
             ? PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes
             : PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
}

Outcome PluginBackend::upload(const op::Put& put, const Named& source) {
  const HostArray& host = *source.host;
  if (put.layout) require_whole_bytes(host.shape().type);
  const Shape shape{host.shape().type, host.shape().dims, put.layout.value_or(Layout{})};
  LayoutArgument layout{shape};
  const PJRT_HostBufferSemantics semantics = semantics_of(put);
  // Strides that say nothing are given only to a plugin that takes strides.
  const bool dense = capabilities_.declares(OpKind::put, Feature::strided)
                         ? host.shape().layout == Layout{}
                         : equivalent(host.shape(), Shape{shape.type, shape.dims});
  const auto made = MEMSPACE_PJRT(
      client_.api(), Client_BufferFromHostBuffer, .client = client_.handle(),
      .data = host.first_element(), .type = pjrt_type(shape.type), .dims = shape.dims.data(),
      .num_dims = shape.rank(), .byte_strides = dense ? nullptr : host.byte_strides().data(),
      .num_byte_strides = dense ? 0 : shape.rank(), .host_buffer_semantics = semantics,
      .device = device_beside(client_, put.place, schedule_),
      .memory = client_.memory_for(put.place),
      .device_layout = put.layout ? layout.get() : nullptr);
  const std::shared_ptr<Buffer> buffer = adopt(made.buffer, shape, put.place);
  if (semantics == PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes) {
    client_.api().finish(made.done_with_host_buffer);
  } else if (made.done_with_host_buffer != nullptr) {
    Loan& loan = loans_.open();
    loan.done = made.done_with_host_buffer;
    loan.memory = host.memory();
    loan.borrower = buffer;
    // A plugin that has copied may still wait with the event until the buffer is freed.
    const bool shared = buffer->describe().address == host.describe().address;
    if (shared && byte_size(shape) > 0) loan.hold = source.hold;
  }
  if (put.mode == Mode::may_alias) return bind(buffer);
  // The host array is the caller's again, whether or not the buffer is ready.
  named_[result_].buffer = buffer;
  return {.description = buffer->describe()};
}

Outcome PluginBackend::transfer(const op::Put& put, const Buffer& source) {
  if (put.layout) throw Refusal{"a PJRT copy takes no layout"};
  const Description seen = source.describe();
  const SpaceId space = space_of(put.place, topology());
  PJRT_Memory* memory = client_.memory(space).handle;
  // CopyToDevice refuses the device that a buffer is on, whatever its memory.
  const auto* device = std::get_if<DeviceId>(&put.place);
  const bool to_device =
      memory == nullptr || (device && !topology().addresses(*device, seen.space));
  const Api& api = client_.api();
  PJRT_Buffer* made = to_device ? MEMSPACE_PJRT(api, Buffer_CopyToDevice, .buffer = source.handle(),
                                                .dst_device = client_.device_for(put.place))
                                      .dst_buffer
                                : MEMSPACE_PJRT(api, Buffer_CopyToMemory, .buffer = source.handle(),
                                                .dst_memory = memory)
                                      .dst_buffer;
  return bind(adopt(made, seen.shape, put.place));
}

template <>
Outcome PluginBackend::run(const op::Wrap& wrap) {
  const Named& owner = named(wrap.owner);
  if (owner.host && !on_cpu()) throw Refusal{"a host array is not device memory"};
  if (owner.buffer) owner.buffer->wait();
  const Shape shape = owner.describe().shape;
  LayoutArgument layout{shape};
  const PJRT_Buffer_Type type = pjrt_type(shape.type);
  require_whole_bytes(shape.type);
  void* pointer = owner.host ? owner.host->first_element() : owner.buffer->pointer();
  Loan& loan = loans_.open();
  loan.given_up = true;  // unless the view is made
  const SpaceId space = space_of(wrap.place, topology());
  const auto made =
      MEMSPACE_PJRT(client_.api(), Client_CreateViewOfDeviceBuffer, .client = client_.handle(),
                    .device_buffer_ptr = pointer, .dims = shape.dims.data(),
                    .num_dims = shape.rank(), .element_type = type, .layout = layout.get(),
                    .device = client_.device_for(wrap.place), .on_delete_callback = Loan::on_delete,
                    .on_delete_callback_arg = &loan, .memory = client_.memory(space).handle);
  const std::shared_ptr<Buffer> view = adopt(made.buffer, shape, space);
  loan.given_up = false;
  loan.borrower = view;
  loan.reports = result_;
  return bind(view);
}

template <>
Outcome PluginBackend::run(const op::Fill& fill) {
  Named& target = named(fill.target);
  if (!target.host || fill.window) throw Refusal{"PJRT writes into no buffer"};
  target.host->fill(fill.value);
  return {};
}

template <>
Outcome PluginBackend::run(const op::Compute& compute) {
  const auto& source = named(compute.source).buffer;
  if (!source) throw Refusal{"PJRT takes only a buffer here"};
  const Shape from = source->describe().shape;
  const Shape shape{compute.widen.value_or(from.type), from.dims};
  return bind(adopt(adder_.add_one(*source, shape.type, compute.device), shape, compute.device));
}

template <>
Outcome PluginBackend::run(const op::Free& free) {
  if (const auto& buffer = named(free.name).buffer) buffer->drop();
  named_.erase(free.name);
  return {};
}

template <>
Outcome PluginBackend::run(const op::Sync& sync) {
  if (sync.name) throw Refusal{"PJRT has no queues"};
  return {};
}

template <>
Outcome PluginBackend::run(const op::Read& read) {
  const Named& source = named(read.source);
  const Dims& order = read.minor_to_major;
  return {.bytes = source.host ? source.host->read(order) : source.buffer->read(order)};
}

template <>
Outcome PluginBackend::run(const op::Raw& raw) {
  const Named& source = named(raw.source);
  return {.bytes = source.host ? source.host->raw() : source.buffer->raw()};
}

template <>
Outcome PluginBackend::run(const op::Describe& describe) {
  return {.description = named(describe.source).describe()};
}

template <>
Outcome PluginBackend::run(const op::Usage& /*usage*/) {
  loans_.settle();
  return {};
}

Outcome PluginBackend::attempt(const Op& op) {
  try {
    if (op.queue || op.fail != 0) throw Refusal{"PJRT has no queues, and injects no failures"};
    return std::visit([this](const auto& body) { return this->run(body); }, op.body);
  } catch (const Refusal& refusal) {
    last_refusal_ = refusal.code;
    const bool full = refusal.code == PJRT_Error_Code_RESOURCE_EXHAUSTED;
    return {full ? Status::out_of_memory : Status::refused, refusal.what()};
  }
}

}  // namespace memspace::pjrt
