#include "backends/pjrt/plugin/layouts_extension.h"

namespace memspace::pjrt {

std::optional<std::string> serialized_layout(const Api& api, PJRT_Buffer* buffer) {
  const auto* layouts = reinterpret_cast<const LayoutsExtension*>(
      api.extension(PJRT_Extension_Type_Layouts, sizeof(LayoutsExtension)));
  if (layouts == nullptr) return std::nullopt;
  void* layout = nullptr;
  std::optional<std::string> text;
  succeeds([&] {
    layout =
        api.call(layouts->of_buffer, "Layouts_PJRT_Buffer_MemoryLayout", {.buffer = buffer}).layout;
    const auto made =
        api.call(layouts->serialize, "Layouts_MemoryLayout_Serialize", {.layout = layout});
    text.emplace(made.text, made.text + made.text_size);
    if (made.free_text != nullptr) made.free_text(made.text_owner);
  });
  if (layout == nullptr) return text;
  api.clean_up(
      [&] { api.call(layouts->destroy, "Layouts_MemoryLayout_Destroy", {.layout = layout}); });
  return text;
}

}  // namespace memspace::pjrt
