// A plugin's client, with its devices and memories as a topology.
#pragma once

#include <memspace/backend.h>

#include <optional>
#include <string>
#include <vector>

#include "backends/pjrt/plugin/api.h"

namespace memspace::pjrt {

struct Memory {
  PJRT_Memory* handle = nullptr;  // null if the plugin knows only devices
  std::string kind = "device";
  std::vector<DeviceId> devices;
};

class Client {
 public:
  // Throws Unavailable, or InputError for an option that is not KEY=VALUE.
  Client(const std::string& path, const std::vector<std::string>& options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { destroy(); }
  void destroy();

  const Api& api() const { return *api_; }
  PJRT_Client* handle() const { return handle_; }
  const Topology& topology() const { return *topology_; }
  bool on_cpu() const { return platform_ == "cpu"; }
  std::string summary() const;

  PJRT_Device* device(DeviceId id) const { return devices_[index_of(id)]; }
  const Memory& memory(SpaceId id) const { return memories_[index_of(id)]; }
  // A place as the API takes it. Beside a memory, the device is for plugins that know none.
  PJRT_Device* device_for(const Place& place) const;
  PJRT_Memory* memory_for(const Place& place) const;

  // Each throws Violation for one that the client did not list.
  DeviceId id_of(PJRT_Device* device) const;
  SpaceId id_of(PJRT_Memory* memory) const;

 private:
  void create(const std::vector<std::string>& options);
  // The default space of each device.
  std::vector<SpaceId> find_memories();
  Topology describe(const std::vector<SpaceId>& defaults) const;

  std::optional<Api> api_;
  PJRT_Client* handle_ = nullptr;
  std::string platform_ = "unknown";
  std::vector<PJRT_Device*> devices_;
  std::vector<Memory> memories_;
  std::optional<Topology> topology_;
};

}  // namespace memspace::pjrt
