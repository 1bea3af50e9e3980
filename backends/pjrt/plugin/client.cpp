#include "backends/pjrt/plugin/client.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <span>

namespace memspace::pjrt {
namespace {

template <typename Number>
bool reads_as(std::string_view text, Number& number) {
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && stop == text.end();
}

// `[1,2]`, or `[]`.
bool reads_as_list(std::string_view text, std::vector<std::int64_t>& list) {
  if (!text.starts_with('[') || !text.ends_with(']')) return false;
  for (text = text.substr(1); text.size() > 1;) {
    const std::size_t end = text.find_first_of(",]");
    if (!reads_as(text.substr(0, end), list.emplace_back())) return false;
    text.remove_prefix(end + 1);
  }
  return true;
}

// It points into `option` and `list`.
PJRT_NamedValue named_value(std::string_view option, std::vector<std::int64_t>& list) {
  const std::size_t equals = option.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    throw InputError{fmt::format(
        "the plugin option '{}' is not KEY=VALUE; write one like cpu_device_count=2", option)};
  }
  std::string_view text = option.substr(equals + 1);
  PJRT_NamedValue value{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                        .name = option.data(),
                        .name_size = equals,
                        .value_size = 1};
  if (text == "true" || text == "false") {
    value.type = PJRT_NamedValue_kBool;
    value.bool_value = text == "true";
  } else if (reads_as(text, value.int64_value)) {
    value.type = PJRT_NamedValue_kInt64;
  } else if (reads_as(text, value.float_value)) {
    value.type = PJRT_NamedValue_kFloat;
  } else if (reads_as_list(text, list)) {
    value.type = PJRT_NamedValue_kInt64List;
    value.int64_array_value = list.data();
    value.value_size = list.size();
  } else {
    const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
    if (quoted) text = text.substr(1, text.size() - 2);
    value.type = PJRT_NamedValue_kString;
    value.string_value = text.data();
    value.value_size = text.size();
  }
  return value;
}

// A plugin's own word, fit to be part of a name.
std::string plain_word(std::string_view text) {
  std::string word;
  for (const unsigned char c : text) word += std::isalnum(c) ? char(std::tolower(c)) : '_';
  return word.empty() || !std::isalpha(word.front()) ? "x" + word : word;
}

}  // namespace

Client::Client(const std::string& path, const std::vector<std::string>& options) {
  try {
    api_.emplace(path);
    create(options);
    topology_ = describe(find_memories());
  } catch (const std::runtime_error& error) {
    if (dynamic_cast<const InputError*>(&error) || dynamic_cast<const Unavailable*>(&error)) throw;
    throw Unavailable{fmt::format("{} did not start: {}; check its device and --plugin-option",
                                  path, error.what())};
  }
}

void Client::destroy() {
  if (handle_ == nullptr) return;
  api().clean_up([&] { MEMSPACE_PJRT(api(), Client_Destroy, .client = handle_); });
  handle_ = nullptr;
}

void Client::create(const std::vector<std::string>& options) {
  std::vector<std::vector<std::int64_t>> lists(options.size());
  std::vector<PJRT_NamedValue> values;
  for (std::size_t i = 0; i < options.size(); ++i) {
    values.push_back(named_value(options[i], lists[i]));
  }
  handle_ = MEMSPACE_PJRT(api(), Client_Create, .create_options = values.data(),
                          .num_options = values.size())
                .client;
  succeeds([&] {
    const auto name = MEMSPACE_PJRT(api(), Client_PlatformName, .client = handle_);
    platform_ = plain_word({name.platform_name, name.platform_name_size});
  });
  const auto found = MEMSPACE_PJRT(api(), Client_AddressableDevices, .client = handle_);
  if (found.num_addressable_devices == 0) throw Refusal{"it has no device"};
  devices_.assign(found.addressable_devices,
                  found.addressable_devices + found.num_addressable_devices);
}

std::vector<SpaceId> Client::find_memories() {
  std::vector<SpaceId> defaults;
  const bool listed = succeeds([&] {
    const auto all = MEMSPACE_PJRT(api(), Client_AddressableMemories, .client = handle_);
    if (all.num_addressable_memories == 0) throw Refusal{"it lists no memory"};
    for (PJRT_Memory* handle : std::span{all.addressable_memories, all.num_addressable_memories}) {
      const auto kind = MEMSPACE_PJRT(api(), Memory_Kind, .memory = handle);
      const auto users = MEMSPACE_PJRT(api(), Memory_AddressableByDevices, .memory = handle);
      Memory& memory = memories_.emplace_back(Memory{handle, {kind.kind, kind.kind_size}});
      for (PJRT_Device* device : std::span{users.devices, users.num_devices}) {
        memory.devices.push_back(id_of(device));
      }
      if (memory.devices.empty()) throw Violation{"no device addresses one of its memories"};
    }
    for (PJRT_Device* device : devices_) {
      defaults.push_back(
          id_of(MEMSPACE_PJRT(api(), Device_DefaultMemory, .device = device).memory));
    }
  });
  if (listed) return defaults;
  memories_.clear();
  defaults.clear();
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    memories_.push_back({.devices = {DeviceId{i}}});
    defaults.push_back(SpaceId{i});
  }
  return defaults;
}

Topology Client::describe(const std::vector<SpaceId>& defaults) const {
  const auto device_name = [&](DeviceId id) {
    return fmt::format("{}{}", platform_, index_of(id));
  };
  std::vector<std::string> names;
  std::string yaml = "version: 1\nname: pjrt\nspaces:\n";
  for (const Memory& memory : memories_) {
    std::string name = device_name(memory.devices.front()) + "_" + plain_word(memory.kind);
    if (std::ranges::count(names, name) > 0) name += fmt::format("_{}", names.size());
    std::string users;
    for (const DeviceId id : memory.devices) users += (users.empty() ? "" : ", ") + device_name(id);
    const bool host = memory.kind == "pinned_host" || memory.kind == "unpinned_host";
    yaml += fmt::format("  - {{name: {}, kind: {}, devices: [{}]}}\n", name,
                        host ? memory.kind : "device", users);
    names.push_back(name);
  }
  yaml += "devices:\n";
  for (std::uint32_t i = 0; i < devices_.size(); ++i) {
    yaml += fmt::format("  - {{name: {}, kind: {}, default: {}}}\n", device_name(DeviceId{i}),
                        platform_, names[index_of(defaults[i])]);
  }
  try {
    return Topology::parse(yaml, "its memories");
  } catch (const InputError& error) {
    throw Violation{error.what()};
  }
}

std::string Client::summary() const {
  return fmt::format("PJRT platform {}, API {}.{} (memspace has {}.{})", platform_, PJRT_API_MAJOR,
                     api().minor_version(), PJRT_API_MAJOR, PJRT_API_MINOR);
}

PJRT_Device* Client::device_for(const Place& place) const {
  if (const auto* id = std::get_if<DeviceId>(&place)) return device(*id);
  return device(memory(std::get<SpaceId>(place)).devices.front());
}

PJRT_Memory* Client::memory_for(const Place& place) const {
  const auto* id = std::get_if<SpaceId>(&place);
  return id == nullptr ? nullptr : memory(*id).handle;
}

DeviceId Client::id_of(PJRT_Device* device) const {
  const auto found = std::ranges::find(devices_, device);
  if (found == devices_.end()) throw Violation{"the plugin names a device that it did not list"};
  return static_cast<DeviceId>(found - devices_.begin());
}

SpaceId Client::id_of(PJRT_Memory* memory) const {
  const auto found = std::ranges::find(memories_, memory, &Memory::handle);
  if (found == memories_.end()) throw Violation{"the plugin names a memory that it did not list"};
  return static_cast<SpaceId>(found - memories_.begin());
}

}  // namespace memspace::pjrt
