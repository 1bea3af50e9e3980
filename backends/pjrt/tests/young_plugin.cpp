// A plugin as it is in its first week: one device, no memories, f32 only, and most entries null.
// Its client option `flaw` plants a fault, `copies=true` gives it PJRT_Buffer_CopyToDevice, and
// `layout=TEXT` is what its layouts extension says of a matrix. It logs to $YOUNG_PLUGIN_LOG.
#include <pjrt_c_api.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "backends/pjrt/plugin/layouts_extension.h"

struct PJRT_Error {
  std::string message;
  PJRT_Error_Code code = PJRT_Error_Code_UNIMPLEMENTED;
};
struct PJRT_Client {};
struct PJRT_Device {};
struct PJRT_Buffer {
  std::vector<char> bytes;
  std::size_t rank;
};

namespace {

using memspace::pjrt::LayoutsExtension;

std::string flaw, matrix_layout;
bool copies = false;

void log(const std::string& line) {
  if (const char* file = std::getenv("YOUNG_PLUGIN_LOG"))
    std::ofstream{file, std::ios::app} << line + "\n";
}

PJRT_Error* error_if(const char* planted) {
  return flaw == planted ? new PJRT_Error{"the driver is lost", PJRT_Error_Code_INTERNAL} : nullptr;
}

PJRT_Error* create_client(PJRT_Client_Create_Args* args) {
  static PJRT_Client client;
  for (std::size_t i = 0; i < args->num_options; ++i) {
    const PJRT_NamedValue& option = args->create_options[i];
    const std::string name{option.name, option.name_size};
    if (name == "flaw" && option.type == PJRT_NamedValue_kString) {
      flaw.assign(option.string_value, option.value_size);
    } else if (name == "copies" && option.type == PJRT_NamedValue_kBool) {
      copies = option.bool_value;
    } else if (name == "layout" && option.type == PJRT_NamedValue_kString) {
      matrix_layout.assign(option.string_value, option.value_size);
    } else if (name == "preallocate" && flaw == "preallocates") {
      log(option.bool_value ? "preallocate=true" : "preallocate=false");
    } else if (flaw == "dies-of-other-options") {
      std::abort();
    } else {
      return new PJRT_Error{"no option " + name + " of type " + std::to_string(option.type)};
    }
  }
  if (flaw == "dies-at-start") std::abort();
  args->client = &client;
  return nullptr;
}

PJRT_Error* list_devices(PJRT_Client_AddressableDevices_Args* args) {
  static PJRT_Device device;
  static PJRT_Device* const devices = &device;
  args->addressable_devices = &devices;
  args->num_addressable_devices = 1;
  return nullptr;
}

PJRT_Error* upload(PJRT_Client_BufferFromHostBuffer_Args* args) {
  if (args->type == PJRT_Buffer_Type_F64) {
    log("f64");
    if (flaw == "dies-on-f64") std::abort();
    if (flaw == "hangs-on-f64") pause();
    if (PJRT_Error* error = error_if("errs-on-f64")) return error;
  }
  const bool strides = args->num_byte_strides != 0 && flaw != "ignores-strides";
  if (args->type != PJRT_Buffer_Type_F32 || strides || args->device_layout != nullptr) {
    return new PJRT_Error{"not yet"};
  }
  std::size_t size = sizeof(float);
  for (std::size_t axis = 0; axis < args->num_dims; ++axis) size *= args->dims[axis];
  const auto* data = static_cast<const char*>(args->data);
  args->buffer = new PJRT_Buffer{{data, data + size}, args->num_dims};
  return nullptr;
}

PJRT_Error* download(PJRT_Buffer_ToHostBuffer_Args* args) {
  if (args->host_layout != nullptr) return new PJRT_Error{"not yet"};
  std::copy(args->src->bytes.begin(), args->src->bytes.end(), static_cast<char*>(args->dst));
  return nullptr;
}

PJRT_Error* copy_to_device(PJRT_Buffer_CopyToDevice_Args* args) {
  if (!copies) return new PJRT_Error{"not yet"};
  args->dst_buffer = new PJRT_Buffer{*args->buffer};
  return nullptr;
}

PJRT_Error* destroy_buffer(PJRT_Buffer_Destroy_Args* args) {
  delete args->buffer;
  return error_if("errs-in-destroying-buffers");
}

PJRT_Error* layout_of_buffer(LayoutsExtension::OfBuffer* args) {
  if (matrix_layout.empty() || args->buffer->rank != 2) return new PJRT_Error{"not yet"};
  args->layout = &matrix_layout;
  return nullptr;
}

PJRT_Error* serialize_layout(LayoutsExtension::Serialize* args) {
  args->text = matrix_layout.data();
  args->text_size = matrix_layout.size();
  return nullptr;
}

PJRT_Error* copy_raw(PJRT_Buffer_CopyRawToHost_Args* args) {
  std::memcpy(args->dst, args->buffer->bytes.data(), args->transfer_size);
  return nullptr;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  static PJRT_Api api{};
  // The table of an older version ends early, and what lies past its end is not an entry.
  api.struct_size = PJRT_STRUCT_SIZE(PJRT_Api, PJRT_Buffer_CopyRawToHost);
  std::memset(reinterpret_cast<char*>(&api) + api.struct_size, 1, sizeof api - api.struct_size);
  api.pjrt_api_version.major_version = std::getenv("YOUNG_PLUGIN_IS_FROM_THE_FUTURE") ? 1 : 0;
  api.pjrt_api_version.minor_version = 30;
  api.PJRT_Error_Destroy = [](PJRT_Error_Destroy_Args* args) { delete args->error; };
  api.PJRT_Error_Message = [](PJRT_Error_Message_Args* args) {
    args->message = args->error->message.data();
    args->message_size = args->error->message.size();
  };
  api.PJRT_Client_Create = create_client;
  api.PJRT_Client_AddressableDevices = list_devices;
  api.PJRT_Client_BufferFromHostBuffer = upload;
  api.PJRT_Buffer_ToHostBuffer = download;
  api.PJRT_Buffer_CopyToDevice = copy_to_device;
  api.PJRT_Buffer_CopyRawToHost = copy_raw;
  api.PJRT_Buffer_Destroy = destroy_buffer;
  api.PJRT_Client_Destroy = [](PJRT_Client_Destroy_Args*) { return error_if("errs-at-exit"); };
  api.PJRT_Error_GetCode = [](PJRT_Error_GetCode_Args* args) -> PJRT_Error* {
    args->code = args->error->code;
    return nullptr;
  };
  static LayoutsExtension layouts{.base = {sizeof layouts, PJRT_Extension_Type_Layouts},
                                  .serialize = serialize_layout,
                                  .of_buffer = layout_of_buffer};
  static PJRT_Extension_Base other{sizeof other, PJRT_Extension_Type_Example, &layouts.base};
  api.extension_start = &other;
  return &api;
}
