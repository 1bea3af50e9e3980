#include "backends/pjrt/plugin/probes.h"
#include "topology/support/every.h"

#include <algorithm>

namespace memspace::pjrt {
namespace {

using enum Feature;

// One run of a probe.
struct Trial {
  const Topology& topology;
  const Apply& carry_out;
  std::uint32_t names = 0;

  SpaceId home() const { return topology.devices().front().default_space; }
  std::vector<SpaceId> spaces() const { return every<SpaceId>(topology.spaces().size()); }

  Name apply(Op::Body body) {
    const Name result{++names};
    carry_out({.body = std::move(body), .result = result});
    return result;
  }
  Name host(const Shape& shape, std::uint32_t misalign = 0) {
    return apply(op::Host{shape, topology.host_space(), {Data::Kind::iota}, misalign});
  }
  Name upload(const Shape& shape, SpaceId space) { return apply(op::Put{host(shape), space}); }
  void read(Name name) { apply(op::Read{name}); }
};

Shape matrix(Type type = Type::f32, Layout layout = {}) {
  return {type, {2, 4}, std::move(layout)};
}
const Layout column_major{.minor_to_major = {0, 1}};

struct ProbeList {
  std::vector<Probe> all;

  void add(OpKind op, const decltype(Probe::traits)& traits, const std::function<void(Trial&)>& run,
           const std::function<void(Capabilities&)>& imply = {}) {
    const auto in_a_trial = [run](const Topology& topology, const Apply& apply) {
      Trial trial{topology, apply};
      run(trial);
    };
    all.push_back({op, traits, in_a_trial, imply});
  }
  void add_upload(Feature feature, const Shape& shape) {
    add(OpKind::put, {feature}, [shape](Trial& t) { t.read(t.upload(shape, t.home())); });
  }
};

void add_type_probes(ProbeList& list) {
  for (const Type type : every<Type>(type_count)) {
    list.add(
        OpKind::put, {type}, [type](Trial& t) { t.read(t.upload(matrix(type), t.home())); },
        [type](Capabilities& capabilities) {
          capabilities.set(type, Support::declared).set(type, Support::undeclared, OpKind::compute);
          // The API cannot say whether existing elements are packed, or new ones should be.
          if (value_bits(type) < 8 && type != Type::pred) {
            capabilities.set(type, Support::undefined, OpKind::wrap);
            capabilities.set(type, Support::undefined, OpKind::alloc);
          }
        });
    if (!is_integer(type) && type != Type::f32 && type != Type::f64) continue;
    list.add(OpKind::compute, {basic, type}, [type](Trial& t) {
      t.apply(op::Compute{t.upload(matrix(type), t.home()), DeviceId{}});
    });
  }
}

void add_transfer_probes(ProbeList& list) {
  using enum OpKind;
  list.add_upload(empty, {Type::f32, {0, 3}});
  list.add_upload(scalar, {Type::f32, {}});
  list.add_upload(permuted, matrix(Type::f32, column_major));
  list.add_upload(strided, matrix(Type::f32, {.strides = {10, 2}}));
  list.add_upload(negative_strides, matrix(Type::f32, {.strides = {-4, 1}}));
  list.add_upload(zero_strides, matrix(Type::f32, {.strides = {0, 1}}));
  list.add(put, {may_alias}, [](Trial& t) {
    t.read(t.apply(op::Put{t.host(matrix()), t.home(), Mode::may_alias}));
  });
  list.add(put, {same_space}, [](Trial& t) {
    for (const SpaceId space : t.spaces()) t.apply(op::Put{t.upload(matrix(), space), space});
  });
  list.add(put, {cross_space}, [](Trial& t) {
    for (const SpaceId from : t.spaces()) {
      const Name source = t.upload(matrix(), from);
      for (const SpaceId to : t.spaces()) {
        if (to != from) t.apply(op::Put{source, to});
      }
    }
  });
  list.add(read, {layout}, [](Trial& t) {
    t.apply(op::Read{t.upload(matrix(), t.home()), {0, 1}});
  });
}

void add_buffer_probes(ProbeList& list) {
  using enum OpKind;
  list.add(raw, {from_buffer}, [](Trial& t) {
    for (const SpaceId space : t.spaces()) t.apply(op::Raw{t.upload(matrix(), space)});
  });
  list.add(alloc, {basic}, [](Trial& t) {
    for (const SpaceId space : t.spaces()) t.apply(op::Alloc{matrix(), space});
  });
  list.add(alloc, {permuted}, [](Trial& t) {
    t.apply(op::Alloc{matrix(Type::f32, column_major), t.home()});
  });
  list.add(wrap, {basic, from_buffer}, [](Trial& t) {
    for (const SpaceId space : t.spaces()) t.apply(op::Wrap{t.upload(matrix(), space), space});
  });
  list.add(compute, {widen}, [](Trial& t) {
    t.apply(op::Compute{t.upload(matrix(Type::s8), t.home()), DeviceId{}, Type::s32});
  });
  list.add(compute, {cross_space}, [](Trial& t) {
    for (const SpaceId space : t.spaces()) {
      if (!t.topology.addresses(DeviceId{}, space)) continue;
      t.apply(op::Compute{t.upload(matrix(), space), DeviceId{}});
    }
  });
}

}  // namespace

std::string Probe::title() const {
  std::string text{to_string(op)};
  for (const auto& trait : traits) {
    const auto word = std::visit([](auto which) { return to_string(which); }, trait);
    if (word != to_string(basic)) text.append(" ").append(word);
  }
  return text;
}

bool Probe::is_declared_in(const Capabilities& capabilities) const {
  const auto declared = [&](auto which) {
    return capabilities.support(op, which) == Support::declared;
  };
  return std::ranges::all_of(traits,
                             [&](const auto& trait) { return std::visit(declared, trait); });
}

void Probe::set(Capabilities& capabilities, Support support) const {
  for (const auto& trait : traits) {
    std::visit([&](auto which) { capabilities.set(which, support, op); }, trait);
  }
}

const std::vector<Probe>& probes() {
  static const std::vector<Probe> all = [] {
    ProbeList list;
    add_type_probes(list);
    add_transfer_probes(list);
    add_buffer_probes(list);
    return list.all;
  }();
  return all;
}

Capabilities unprobed_capabilities(const Topology& topology, bool on_cpu) {
  using enum OpKind;
  Capabilities known = Capabilities::core(Type::f32);
  const auto declare = [&](std::initializer_list<OpKind> ops, std::initializer_list<Feature> all) {
    for (const OpKind op : ops) {
      for (const Feature feature : all) known.set(feature, Support::declared, op);
    }
  };
  // Host arrays are memspace's own.
  declare({host, fill, read, raw, describe},
          {basic, from_host, into_host, permuted, strided, negative_strides, zero_strides,
           odd_strides, misaligned, empty, scalar});
  declare({host}, {layout});
  declare({sync, usage}, {basic});
  // Whether a buffer is packed is the plugin's own choice, and so is the order within a byte.
  declare({put, compute, read, describe}, {packed});
  known.set(packed, Support::undefined, raw);
  declare({put, describe}, {from_buffer});
  declare({compute}, {from_buffer, same_space});
  known.set(releases, Support::declared).set(write_shared, Support::undefined);
  known.set(Type::f32, Support::undeclared, compute).set_compiled(compute);
  if (!on_cpu) return known;
  known.set(one_address_space, Support::declared);
  for (const SpaceId space : every<SpaceId>(topology.spaces().size())) {
    known.allow_sharing(topology.host_space(), space);
  }
  return known;
}

}  // namespace memspace::pjrt
