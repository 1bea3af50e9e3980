#include "backends/runtime/descriptors.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>

#include "backends/runtime/geometry.h"
#include "backends/runtime/refusal.h"

namespace memspace::runtime {
namespace {

struct TypeCode {
  Type type;
  std::uint8_t code;
};

// Codes from 6 on are those of DLPack 1.1, which older headers do not name.
// clang-format off
constexpr std::array<TypeCode, 23> type_codes{{
    {Type::s8, kDLInt}, {Type::s16, kDLInt}, {Type::s32, kDLInt}, {Type::s64, kDLInt},
    {Type::u8, kDLUInt}, {Type::u16, kDLUInt}, {Type::u32, kDLUInt}, {Type::u64, kDLUInt},
    {Type::f16, kDLFloat}, {Type::f32, kDLFloat}, {Type::f64, kDLFloat}, {Type::bf16, kDLBfloat},
    {Type::c64, kDLComplex}, {Type::c128, kDLComplex}, {Type::pred, 6},
    {Type::f8e3m4, 7}, {Type::f8e4m3, 8}, {Type::f8e4m3b11fnuz, 9}, {Type::f8e4m3fn, 10},
    {Type::f8e4m3fnuz, 11}, {Type::f8e5m2, 12}, {Type::f8e5m2fnuz, 13}, {Type::f8e8m0fnu, 14},
}};
// clang-format on

DLDataType dlpack_type(Type type) {
  const auto* found = std::ranges::find(type_codes, type, &TypeCode::type);
  require(found != type_codes.end(), "a type under 8 bits cannot be exported");
  return {found->code, static_cast<std::uint8_t>(8 * byte_width(type)), 1};
}

Type type_of(DLDataType type) {
  const auto matches = [&](const TypeCode& entry) {
    return entry.code == type.code && 8 * byte_width(entry.type) == type.bits;
  };
  return std::ranges::find_if(type_codes, matches)->type;
}

// The producer's side of a tensor: its manager_ctx.
struct Exported {
  DLManagedTensor tensor;
  Hold source;
  Name name;
  Dims shape, strides;
};

void delete_exported(DLManagedTensor* tensor) {
  const std::unique_ptr<Exported> exported{static_cast<Exported*>(tensor->manager_ctx)};
  exported->source->block->heap.released.push_back(exported->name);
}

}  // namespace

Descriptor export_array(const Array& source, const op::Export& how, Name name,
                        const Topology& topology) {
  const Shape& shape = source.shape;
  require(is_plain(shape), "a tiled or packed array cannot be exported");
  require(source.bytes_are_values(), "DLPack has no byte order, byte strides or lazy signs");
  const DLDataType type = dlpack_type(shape.type);
  auto lease = std::make_shared<Lease>(source.lease->block);
  auto* exported = new Exported{{}, source.lease, name, shape.dims, steps_of(shape)};
  exported->tensor.manager_ctx = exported;
  exported->tensor.deleter = delete_exported;
  lease->lender = {&exported->tensor, [](DLManagedTensor* tensor) { tensor->deleter(tensor); }};

  DLTensor& tensor = exported->tensor.dl_tensor;
  std::byte* data = how.byte_offset ? source.block().base : source.origin;
  if (!how.null_pointer || !is_empty(shape.dims)) {
    tensor.data = data;
    tensor.byte_offset = static_cast<std::uint64_t>(source.origin - data);
  }
  // The device number is the space's, since a space has no one device.
  tensor.device = {is_host(topology.space(source.space).kind) ? kDLCPU : kDLExtDev,
                   static_cast<int>(index_of(source.space))};
  tensor.ndim = static_cast<int>(shape.rank());
  tensor.dtype = type;
  tensor.shape = exported->shape.data();
  tensor.strides = exported->strides.data();
  return {std::move(lease), source.readonly};
}

Array described_array(const Descriptor& descriptor) {
  const DLTensor& tensor = static_cast<DLManagedTensor*>(descriptor.lease->lender.get())->dl_tensor;
  return {strided_shape(type_of(tensor.dtype), Dims(tensor.shape, tensor.shape + tensor.ndim),
                        Dims(tensor.strides, tensor.strides + tensor.ndim)),
          static_cast<std::byte*>(tensor.data) + tensor.byte_offset,
          static_cast<SpaceId>(tensor.device.device_id),
          descriptor.lease,
          false,
          descriptor.readonly};
}

}  // namespace memspace::runtime
