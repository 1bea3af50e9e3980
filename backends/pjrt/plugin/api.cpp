#include "backends/pjrt/plugin/api.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

namespace memspace::pjrt {

Api::Api(const std::string& path) {
  // To dlopen, a name without a slash is one to search for.
  const std::string file =
      std::filesystem::exists(path) ? std::filesystem::absolute(path).string() : path;
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw Unavailable{fmt::format(
        "the plugin cannot be loaded ({}); give the path of its shared library, such as the "
        "xla_cpu_pjrt.so that `pip install xla-cpu-pjrt` installs",
        dlerror())};
  }
  const auto get = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const PJRT_Api* table = get == nullptr ? nullptr : get();
  if (table == nullptr) {
    throw Unavailable{fmt::format("{} gives no PJRT_Api; a plugin exports GetPjrtApi", path)};
  }
  std::memcpy(&table_, table, std::min(table->struct_size, sizeof table_));
  if (table_.pjrt_api_version.major_version != PJRT_API_MAJOR) {
    throw Unavailable{fmt::format(
        "{} has version {}.{} of the PJRT C API, and memspace {}.{}; build memspace with the "
        "plugin's header",
        path, table_.pjrt_api_version.major_version, minor_version(), PJRT_API_MAJOR,
        PJRT_API_MINOR)};
  }
  if (table_.PJRT_Plugin_Initialize != nullptr) MEMSPACE_PJRT(*this, Plugin_Initialize);
}

void Api::finish(PJRT_Event* event) const {
  if (event == nullptr) return;
  const auto destroy = [&] { MEMSPACE_PJRT(*this, Event_Destroy, .event = event); };
  try {
    MEMSPACE_PJRT(*this, Event_Await, .event = event);
  } catch (const Refusal&) {
    clean_up(destroy);
    throw;
  }
  clean_up(destroy);
}

void Api::throw_kept_error() const {
  if (!kept_error_.empty()) throw Violation{std::exchange(kept_error_, {})};
}

const PJRT_Extension_Base* Api::extension(PJRT_Extension_Type type, std::size_t bytes) const {
  for (const auto* found = table_.extension_start; found != nullptr; found = found->next) {
    if (found->type == type && found->struct_size >= bytes) return found;
  }
  return nullptr;
}

void Api::check(PJRT_Error* error, const char* name) const {
  if (error == nullptr) return;
  PJRT_Error_Message_Args text{.struct_size = PJRT_Error_Message_Args_STRUCT_SIZE, .error = error};
  if (table_.PJRT_Error_Message != nullptr) table_.PJRT_Error_Message(&text);
  const std::string why =
      fmt::format("PJRT_{}: {}", name, std::string_view{text.message, text.message_size});
  PJRT_Error_GetCode_Args code{.struct_size = PJRT_Error_GetCode_Args_STRUCT_SIZE,
                               .error = error,
                               .code = PJRT_Error_Code_UNKNOWN};
  if (table_.PJRT_Error_GetCode != nullptr) table_.PJRT_Error_GetCode(&code);
  PJRT_Error_Destroy_Args destroy{.struct_size = PJRT_Error_Destroy_Args_STRUCT_SIZE,
                                  .error = error};
  if (table_.PJRT_Error_Destroy != nullptr) table_.PJRT_Error_Destroy(&destroy);
  throw Refusal{why, code.code};
}

}  // namespace memspace::pjrt
