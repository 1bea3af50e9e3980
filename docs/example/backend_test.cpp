// The toy runtime as a memspace Backend, and its test.
#include <memspace/gtest.h>
#include <memspace/rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include "toy.h"

namespace {

using namespace memspace;

// Its spaces are in the order of toy::Memory.
constexpr const char* machine = R"(
version: 1
name: toy
devices:
  - {name: cpu, kind: cpu, default: ram}
  - {name: npu, kind: npu, default: sram}
spaces:
  - {name: ram, kind: unpinned_host, devices: [cpu]}
  - {name: sram, kind: device, devices: [npu]}
)";

class ToyBackend final : public Backend {
 public:
  ToyBackend() {
    for (const Feature feature :
         {Feature::may_alias, Feature::from_buffer, Feature::same_space, Feature::cross_space}) {
      capabilities_.set(feature, Support::declared, OpKind::put);
    }
    for (const Feature feature : {Feature::basic, Feature::into_buffer, Feature::write_shared}) {
      capabilities_.set(feature, Support::declared, OpKind::fill);
    }
  }

  const Topology& topology() const override { return topology_; }
  const Capabilities& capabilities() const override { return capabilities_; }
  void reset(std::uint64_t) override { arrays_.clear(); }
  std::size_t array_count() const { return arrays_.size(); }

  Outcome apply(const Op& op) override {
    if (op.queue || op.fail != 0) return unsupported();
    return std::visit([&](const auto& request) { return serve(request, op.result); }, op.body);
  }

 private:
  struct Entry {
    toy::Array array;
    Shape shape;
  };

  Outcome serve(const op::Host& host, std::optional<Name> result) {
    const Shape dense{Type::s32, host.shape.dims};
    if (host.shape.type != dense.type || !equivalent(host.shape, dense)) return unsupported();
    std::vector<std::int32_t> values(element_count(host.shape.dims));
    const Bytes bytes = elements_of(host.data, Type::s32, std::ssize(values));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span{values}).begin());
    return bind(*result, {{values, memory_of(host.space)}, dense});
  }

  Outcome serve(const op::Put& put, std::optional<Name> result) {
    if (put.layout || put.mode == Mode::alias || put.mode == Mode::donate) return unsupported();
    const Entry& source = arrays_.at(put.source);
    const toy::Memory memory = memory_of(space_of(put.place, topology_));
    return bind(*result, {source.array.to(memory, put.mode == Mode::copy), source.shape});
  }

  Outcome serve(const op::Fill& fill, std::optional<Name>) {
    if (fill.window) return unsupported();
    arrays_.at(fill.target).array.fill(std::bit_cast<std::array<std::int32_t, 4>>(fill.value)[0]);
    return {};
  }

  Outcome serve(const op::Read& read, std::optional<Name>) {
    if (!read.minor_to_major.empty()) return unsupported();
    const auto bytes = std::as_bytes(std::span{arrays_.at(read.source).array.values()});
    return {.bytes = {bytes.begin(), bytes.end()}};
  }

  Outcome serve(const op::Free& free, std::optional<Name>) {
    arrays_.erase(free.name);
    return {};
  }

  // What is not declared is still tried now and then, and must be right or refused.
  static Outcome serve(const auto&, std::optional<Name>) { return unsupported(); }
  static Outcome unsupported() { return Outcome::refusal("the toy cannot do that"); }

  // An op that makes an array says where it is.
  Outcome bind(Name name, const Entry& entry) {
    arrays_.emplace(name, entry);
    return {
        .description = {{.shape = entry.shape,
                         .space = static_cast<SpaceId>(entry.array.memory()),
                         .address = std::bit_cast<std::uint64_t>(entry.array.values().data())}}};
  }

  static toy::Memory memory_of(SpaceId space) { return static_cast<toy::Memory>(space); }

  Topology topology_ = Topology::parse(machine, "the toy's machine");
  Capabilities capabilities_ = Capabilities::core(Type::s32);
  std::map<Name, Entry> arrays_;
};

MEMSPACE_TEST(ToyBackend);

RC_GTEST_PROP(Toy, KeepsTheRulesAndLeavesNoArrayBehind, ()) {
  ToyBackend toy;
  const TestCase test_case = *test_cases(toy.topology(), toy.capabilities());
  RC_ASSERT(test_case.run(toy).report == "");
  RC_ASSERT(toy.array_count() == 0U);
}

}  // namespace
