// The layouts extension, which replaces PJRT_Buffer_GetMemoryLayout. The packages that hold
// pjrt_c_api.h do not all hold its header, so the part of its ABI that is used is declared here.
#pragma once

#include <optional>
#include <string>

#include "backends/pjrt/plugin/api.h"

namespace memspace::pjrt {

struct LayoutsExtension {
  struct Destroy {
    std::size_t struct_size = sizeof(Destroy);
    PJRT_Extension_Base* extensions = nullptr;
    void* layout = nullptr;
  };
  struct Serialize {
    std::size_t struct_size = sizeof(Serialize);
    PJRT_Extension_Base* extensions = nullptr;
    void* layout = nullptr;
    const char* text = nullptr;  // this and the rest are results
    std::size_t text_size = 0;
    void* text_owner = nullptr;
    void (*free_text)(void* owner) = nullptr;
  };
  struct OfBuffer {
    std::size_t struct_size = sizeof(OfBuffer);
    PJRT_Extension_Base* extensions = nullptr;
    PJRT_Buffer* buffer = nullptr;
    void* layout = nullptr;  // the result
  };

  PJRT_Extension_Base base;
  PJRT_Error* (*destroy)(Destroy*);
  PJRT_Error* (*serialize)(Serialize*);
  void* default_layout;  // not used
  PJRT_Error* (*of_buffer)(OfBuffer*);
};

// Absent if the plugin lacks the extension, or it gives an error.
std::optional<std::string> serialized_layout(const Api& api, PJRT_Buffer* buffer);

}  // namespace memspace::pjrt
