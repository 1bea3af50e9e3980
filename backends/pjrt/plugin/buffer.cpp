#include "backends/pjrt/plugin/buffer.h"

#include <utility>

#include "backends/pjrt/plugin/layouts_extension.h"
#include "backends/pjrt/plugin/shapes.h"

namespace memspace::pjrt {

Buffer::Buffer(const Client& client, PJRT_Buffer* handle, Description asked)
    : client_{client}, api_{client.api()}, handle_{handle}, asked_{std::move(asked)} {
  if (handle_ == nullptr) throw Violation{"the plugin reports success, but gives no buffer"};
  pinned_ = succeeds(
      [&] { MEMSPACE_PJRT(api_, Buffer_IncreaseExternalReferenceCount, .buffer = handle_); });
}

Buffer::~Buffer() {
  api_.clean_up([&] { unpin(); });
  api_.clean_up([&] { MEMSPACE_PJRT(api_, Buffer_Destroy, .buffer = handle_); });
}

void Buffer::unpin() {
  if (!std::exchange(pinned_, false)) return;
  MEMSPACE_PJRT(api_, Buffer_DecreaseExternalReferenceCount, .buffer = handle_);
}

void Buffer::drop() {
  unpin();
  api_.clean_up([&] {
    MEMSPACE_PJRT(api_, Buffer_Delete, .buffer = handle_);
    if (!MEMSPACE_PJRT(api_, Buffer_IsDeleted, .buffer = handle_).is_deleted) {
      throw Violation{"PJRT_Buffer_IsDeleted is false after PJRT_Buffer_Delete"};
    }
  });
}

void Buffer::wait() const {
  PJRT_Event* ready = nullptr;
  succeeds([&] { ready = MEMSPACE_PJRT(api_, Buffer_ReadyEvent, .buffer = handle_).event; });
  api_.finish(ready);
}

void* Buffer::pointer() const {
  if (!pinned_) throw Refusal{"the plugin gives no external reference"};
  return MEMSPACE_PJRT(api_, Buffer_OpaqueDeviceMemoryDataPointer, .buffer = handle_)
      .device_memory_ptr;
}

Shape Buffer::logical_shape() const {
  Shape shape = asked_.shape;
  succeeds([&] {
    shape.type = type_of(MEMSPACE_PJRT(api_, Buffer_ElementType, .buffer = handle_).type);
  });
  succeeds([&] {
    const auto extents = MEMSPACE_PJRT(api_, Buffer_Dimensions, .buffer = handle_);
    shape.dims.assign(extents.dims, extents.dims + extents.num_dims);
  });
  if (shape.rank() != asked_.shape.rank()) shape.layout = {};
  return shape;
}

Shape Buffer::physical_shape() const {
  Shape shape = logical_shape();
  if (const auto text = serialized_layout(api_, handle_)) {
    if (const auto layout = layout_of(*text, shape)) return {shape.type, shape.dims, *layout};
  }
  const auto reported = MEMSPACE_PJRT(api_, Buffer_GetMemoryLayout, .buffer = handle_);
  shape.layout = layout_of(reported.layout, shape);
  if (value_bits(shape.type) >= 8 || shape.type == Type::pred || !size_fits(shape)) return shape;
  // The struct has no element size, so only the size on the device tells of packing.
  const auto size = MEMSPACE_PJRT(api_, Buffer_OnDeviceSizeInBytes, .buffer = handle_);
  if (shape.layout.strides.empty() &&
      std::cmp_less(size.on_device_size_in_bytes, byte_size(shape))) {
    shape.layout.element_bits = value_bits(shape.type);
  }
  return shape;
}

Description Buffer::describe() const {
  Description seen{logical_shape(), asked_.space};
  seen.layout_known = succeeds([&] { seen.shape = physical_shape(); });
  seen.space_known = succeeds([&] {
    if (client_.memory(seen.space).handle == nullptr) {
      const auto home = MEMSPACE_PJRT(api_, Buffer_Device, .buffer = handle_);
      seen.space = space_of(client_.id_of(home.device), client_.topology());
    } else {
      seen.space = client_.id_of(MEMSPACE_PJRT(api_, Buffer_Memory, .buffer = handle_).memory);
    }
  });
  succeeds([&] {
    if (void* address = pointer()) seen.address = reinterpret_cast<std::uintptr_t>(address);
  });
  return seen;
}

Bytes Buffer::read(const Dims& minor_to_major) const {
  const Shape dense{asked_.shape.type, asked_.shape.dims, {.minor_to_major = minor_to_major}};
  LayoutArgument layout{dense};
  // A null layout means the buffer's own, and is all that a young plugin may take.
  const bool as_it_is = describe().shape == dense && value_bits(dense.type) >= 8;
  // A null destination would ask for the size.
  const auto size = static_cast<std::size_t>(byte_size(dense));
  Bytes bytes(size + 1);
  api_.finish(MEMSPACE_PJRT(api_, Buffer_ToHostBuffer, .src = handle_,
                            .host_layout = as_it_is ? nullptr : layout.get(), .dst = bytes.data(),
                            .dst_size = size)
                  .event);
  bytes.pop_back();
  return bytes;
}

Bytes Buffer::raw() const {
  std::int64_t size = byte_size(physical_shape());
  // A buffer that is smaller than its layout gives what it has.
  succeeds([&] {
    const auto real = MEMSPACE_PJRT(api_, Buffer_OnDeviceSizeInBytes, .buffer = handle_);
    size = std::min(size, static_cast<std::int64_t>(real.on_device_size_in_bytes));
  });
  Bytes bytes(static_cast<std::size_t>(size));
  if (size == 0) return bytes;
  wait();
  try {
    api_.finish(MEMSPACE_PJRT(api_, Buffer_CopyRawToHost, .buffer = handle_, .dst = bytes.data(),
                              .transfer_size = size)
                    .event);
  } catch (const Refusal& refusal) {
    if (refusal.code != PJRT_Error_Code_UNIMPLEMENTED || !client_.on_cpu()) throw;
    std::copy_n(static_cast<const std::byte*>(pointer()), size, bytes.data());
  }
  return bytes;
}

}  // namespace memspace::pjrt
