// Clients as they could be written against the first release. Never edit this file: if it stops
// compiling or passing, a promise to users is broken.
#pragma once

#include <memspace/backend.h>
#include <memspace/driver.h>

#include <cstdlib>
#include <new>

namespace level1 {

class HeapDriver final : public memspace::Driver {
 public:
  std::byte* allocate(const memspace::Allocation& request) override {
    return static_cast<std::byte*>(operator new (request.bytes, std::align_val_t{request.alignment},
                                                 std::nothrow));
  }
  void release(std::byte* block, const memspace::Allocation& request) override {
    operator delete (block, std::align_val_t{request.alignment});
  }
  void run(memspace::Stream, const memspace::Nest& nest, memspace::SpaceId,
           memspace::SpaceId) override {
    memspace::run_on_host(nest);
  }
  void withdraw(memspace::Capabilities& capabilities) const override {
    capabilities.set(memspace::Feature::huge, memspace::Support::undefined);
  }
};

// Declares everything, and visits each op by name, with no fallback. It passes on only the fields
// that it knows, so a newer option would be lost and the result wrong.
class EveryOpBackend final : public memspace::Backend {
 public:
  explicit EveryOpBackend(const memspace::Topology& topology)
      : inner_{memspace::make_runtime(topology, std::make_unique<HeapDriver>())} {
    capabilities_.set(memspace::Feature::huge, memspace::Support::undefined);
  }

  const memspace::Topology& topology() const override { return inner_->topology(); }
  const memspace::Capabilities& capabilities() const override { return capabilities_; }
  void reset(std::uint64_t schedule) override { inner_->reset(schedule); }

  memspace::Outcome apply(const memspace::Op& op) override {
    if (memspace::index_of(op.kind()) >= 22) std::abort();
    return inner_->apply({std::visit(KnownFields{}, op.body), op.result, op.queue, op.fail});
  }

 private:
  struct KnownFields {
    using Body = memspace::Op::Body;
    // clang-format off
    Body operator()(const memspace::op::Host& o) const { return memspace::op::Host{o.shape, o.space, o.data, o.misalign}; }
    Body operator()(const memspace::op::Alloc& o) const { return memspace::op::Alloc{o.shape, o.place}; }
    Body operator()(const memspace::op::Put& o) const { return memspace::op::Put{o.source, o.place, o.mode, o.layout, o.host_until}; }
    Body operator()(const memspace::op::Wrap& o) const { return memspace::op::Wrap{o.owner, o.place}; }
    Body operator()(const memspace::op::View& o) const { return memspace::op::View{o.source, o.how}; }
    Body operator()(const memspace::op::Copy& o) const { return memspace::op::Copy{o.source, o.target, o.from, o.to, o.relayout, o.host_until}; }
    Body operator()(const memspace::op::Fill& o) const { return memspace::op::Fill{o.target, o.type, o.value, o.window}; }
    Body operator()(const memspace::op::Slice& o) const { return memspace::op::Slice{o.source, o.window, o.place, o.layout, o.relayout}; }
    Body operator()(const memspace::op::Update& o) const { return memspace::op::Update{o.base, o.patch, o.start, o.place, o.layout, o.donate, o.relayout}; }
    Body operator()(const memspace::op::Compute& o) const { return memspace::op::Compute{o.source, o.device, o.widen}; }
    Body operator()(const memspace::op::Export& o) const { return memspace::op::Export{o.source, o.byte_offset, o.null_pointer}; }
    Body operator()(const memspace::op::Import& o) const { return memspace::op::Import{o.descriptor, o.mode}; }
    Body operator()(const memspace::op::Free& o) const { return memspace::op::Free{o.name}; }
    Body operator()(const memspace::op::Queue& o) const { return memspace::op::Queue{o.device}; }
    Body operator()(const memspace::op::Record& /*o*/) const { return memspace::op::Record{}; }
    Body operator()(const memspace::op::Wait& o) const { return memspace::op::Wait{o.event}; }
    Body operator()(const memspace::op::Sync& o) const { return memspace::op::Sync{o.name}; }
    Body operator()(const memspace::op::Busy& o) const { return memspace::op::Busy{o.seconds, o.holds}; }
    Body operator()(const memspace::op::Read& o) const { return memspace::op::Read{o.source, o.minor_to_major}; }
    Body operator()(const memspace::op::Raw& o) const { return memspace::op::Raw{o.source}; }
    Body operator()(const memspace::op::Describe& o) const { return memspace::op::Describe{o.source}; }
    Body operator()(const memspace::op::Usage& /*o*/) const { return memspace::op::Usage{}; }
    // clang-format on
  };
  static_assert(std::variant_size_v<decltype(memspace::op::View::how)> == 6);

  std::unique_ptr<memspace::Backend> inner_;
  memspace::Capabilities capabilities_ = memspace::Capabilities::all();
};

}  // namespace level1
