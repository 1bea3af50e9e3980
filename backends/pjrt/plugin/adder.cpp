#include "backends/pjrt/plugin/adder.h"

#include <fmt/core.h>

#include "backends/pjrt/plugin/shapes.h"

namespace memspace::pjrt {
namespace {

constexpr std::size_t executables_kept = 500;

std::string tensor_type(Type type, const Dims& dims) {
  std::string text = "tensor<";
  for (const std::int64_t extent : dims) text += fmt::format("{}x", extent);
  const char* family = is_signed_integer(type) ? "i" : is_integer(type) ? "ui" : "f";
  return fmt::format("{}{}{}>", text, family, value_bits(type));
}

// An executable takes its argument in the default layout and memory, unless the module says.
std::string argument_attributes(const Description& source, DeviceId device, const Client& client) {
  std::string text;
  Layout layout = source.shape.layout;
  if (!layout.strides.empty()) throw Refusal{"a module cannot take a strided argument"};
  if (!layout.minor_to_major.empty() || !layout.tiles.empty()) {
    text = fmt::format(R"(mhlo.layout_mode = "{}")", to_string(layout, source.shape.rank()));
  }
  if (source.space != space_of(device, client.topology())) {
    text += fmt::format(R"({}mhlo.memory_kind = "{}")", text.empty() ? "" : ", ",
                        client.memory(source.space).kind);
  }
  return text.empty() ? text : " {" + text + "}";
}

std::string module_text(const Shape& source, const std::string& attributes, Type result) {
  return fmt::format(R"(module @add_one {{
  func.func public @main(%x: {0}{1}) -> {2} {{
    %wide = stablehlo.convert %x : ({0}) -> {2}
    %one = stablehlo.constant dense<{3}> : {2}
    %sum = stablehlo.add %wide, %one : {2}
    return %sum : {2}
  }}
}})",
                     tensor_type(source.type, source.dims), attributes,
                     tensor_type(result, source.dims), is_integer(result) ? "1" : "1.0");
}

// The two kinds of protocol-buffer field that the options need.
std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}
std::string field(unsigned number, std::int64_t value) {
  return varint(number << 3) + varint(static_cast<std::uint64_t>(value));
}
std::string field(unsigned number, const std::string& message) {
  return varint(number << 3 | 2) + varint(message.size()) + message;
}

// A CompileOptionsProto for one replica on one device.
std::string compile_options(int device_id) {
  const std::string assignment = field(/*replica_count*/ 1, 1) + field(/*computation_count*/ 2, 1) +
                                 field(/*computation_devices*/ 3, field(/*ids*/ 1, device_id));
  return field(/*executable_build_options*/ 3,
               field(/*device_ordinal*/ 1, -1) + field(/*num_replicas*/ 4, 1) +
                   field(/*num_partitions*/ 5, 1) + field(/*device_assignment*/ 9, assignment));
}

}  // namespace

PJRT_Buffer* Adder::add_one(const Buffer& source, Type result, DeviceId device) {
  const Description seen = source.describe();
  PJRT_LoadedExecutable* executable =
      compiled(module_text(seen.shape, argument_attributes(seen, device, client_), result), device);
  PJRT_Buffer* const argument = source.handle();
  PJRT_Buffer* const* const arguments = &argument;
  PJRT_Buffer* output = nullptr;
  PJRT_Buffer** const outputs = &output;
  PJRT_ExecuteOptions options{.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
  MEMSPACE_PJRT(client_.api(), LoadedExecutable_Execute, .executable = executable,
                .options = &options, .argument_lists = &arguments, .num_devices = 1, .num_args = 1,
                .output_lists = &outputs);
  return output;
}

PJRT_LoadedExecutable* Adder::compiled(std::string module, DeviceId device) {
  if (const auto found = executables_.find({module, device}); found != executables_.end()) {
    return found->second;
  }
  if (executables_.size() == executables_kept) forget();
  const Api& api = client_.api();
  const auto about = MEMSPACE_PJRT(api, Device_GetDescription, .device = client_.device(device));
  const std::string options = compile_options(
      MEMSPACE_PJRT(api, DeviceDescription_Id, .device_description = about.device_description).id);
  const PJRT_Program program{.struct_size = PJRT_Program_STRUCT_SIZE,
                             .code = module.data(),
                             .code_size = module.size(),
                             .format = "mlir",
                             .format_size = 4};
  const auto made =
      MEMSPACE_PJRT(api, Client_Compile, .client = client_.handle(), .program = &program,
                    .compile_options = options.data(), .compile_options_size = options.size());
  return executables_[{module, device}] = made.executable;
}

void Adder::forget() {
  for (const auto& entry : executables_) {
    client_.api().clean_up([&] {
      MEMSPACE_PJRT(client_.api(), LoadedExecutable_Destroy, .executable = entry.second);
    });
  }
  executables_.clear();
}

}  // namespace memspace::pjrt
