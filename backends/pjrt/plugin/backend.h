// Each op as the PJRT calls that a framework would make.
#pragma once

#include <memspace/backend.h>

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "backends/pjrt/plugin/adder.h"
#include "backends/pjrt/plugin/crashes.h"
#include "backends/pjrt/plugin/host_array.h"
#include "backends/pjrt/plugin/loans.h"

namespace memspace::pjrt {

class PluginBackend final : public Backend {
 public:
  PluginBackend(const std::string& path, const std::vector<std::string>& options);
  ~PluginBackend() override;

  const Topology& topology() const override { return client_.topology(); }
  const Capabilities& capabilities() const override { return capabilities_; }
  Remarks remarks() const override { return remarks_; }
  Outcome apply(const Op& op) override;
  // Bit 0 of the schedule picks the host-buffer semantics of a copy, and bit 1 of may-alias.
  void reset(std::uint64_t schedule) override;
  void before_exit() override;

  bool on_cpu() const { return client_.on_cpu(); }
  void declare(const Capabilities& capabilities, const std::vector<std::string>& remarks,
               Crashes crashes);
  PJRT_Error_Code last_refusal() const { return last_refusal_; }

 private:
  // A host array with its hold, or a buffer.
  struct Named {
    std::optional<HostArray> host;
    std::shared_ptr<void> hold;
    std::shared_ptr<Buffer> buffer;

    Description describe() const { return host ? host->describe() : buffer->describe(); }
  };

  Outcome attempt(const Op& op);
  void release_all();
  Named& named(Name name);
  std::shared_ptr<Buffer> adopt(PJRT_Buffer* handle, const Shape& shape, const Place& place) const;
  // Waits for the buffer, and binds the op's result.
  Outcome bind(std::shared_ptr<Buffer> buffer);
  PJRT_HostBufferSemantics semantics_of(const op::Put& put) const;
  Outcome upload(const op::Put& put, const Named& source);
  Outcome transfer(const op::Put& put, const Buffer& source);

  // Specialised for each op that PJRT has a call for.
  template <typename Body>
  Outcome run(const Body& /*other*/) {
    throw Refusal{"PJRT has no such call"};
  }

  Client client_;
  Adder adder_{client_};
  Loans loans_{client_.api()};
  std::unordered_map<Name, Named> named_;
  Capabilities capabilities_;
  Remarks remarks_;
  Crashes crashes_;
  PJRT_Error_Code last_refusal_{};
  std::uint64_t schedule_ = 0;
  Name result_{};  // of the op in hand
};

}  // namespace memspace::pjrt
