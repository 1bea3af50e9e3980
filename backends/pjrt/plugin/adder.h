// `compute`, as a StableHLO module: some plugins touch their device only when they execute.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "backends/pjrt/plugin/buffer.h"

namespace memspace::pjrt {

class Adder {
 public:
  explicit Adder(const Client& client) : client_{client} {}
  Adder(const Adder&) = delete;
  Adder& operator=(const Adder&) = delete;
  ~Adder() { forget(); }

  // A new buffer with source + 1, of type `result`.
  PJRT_Buffer* add_one(const Buffer& source, Type result, DeviceId device);
  // Destroys what it has compiled.
  void forget();

 private:
  PJRT_LoadedExecutable* compiled(std::string module, DeviceId device);

  const Client& client_;
  std::map<std::pair<std::string, DeviceId>, PJRT_LoadedExecutable*> executables_;
};

}  // namespace memspace::pjrt
