// Small programs that ask a plugin what it accepts. Whether it is right is the judge's question.
#pragma once

#include <memspace/backend.h>

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace memspace::pjrt {

// Carries out an op of a probe. Throws if it is not done.
using Apply = std::function<void(const Op&)>;

struct Probe {
  OpKind op;
  std::vector<std::variant<Feature, Type>> traits;  // of that op, which it asks about
  std::function<void(const Topology&, const Apply&)> run;
  std::function<void(Capabilities&)> imply;  // sets what else follows if it passes; may be empty

  std::string title() const;  // "put f64"
  bool is_declared_in(const Capabilities& capabilities) const;
  void set(Capabilities& capabilities, Support support) const;
};

// Always in the same order.
const std::vector<Probe>& probes();

// What holds of any plugin, before a probe has passed.
Capabilities unprobed_capabilities(const Topology& topology, bool on_cpu);

}  // namespace memspace::pjrt
