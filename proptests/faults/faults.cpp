#include "proptests/faults/faults.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <utility>

#include "proptests/faults/areas.h"
#include "topology/support/words.h"

namespace memspace {
namespace faults {
namespace {

// Each fault of a stack has this many hidden names.
constexpr std::uint32_t names_a_layer = 1 << 24;

class FaultyBackend final : public Backend {
 public:
  FaultyBackend(std::unique_ptr<Backend> inner, const Fault& fault, std::uint32_t layer)
      : inner_{std::move(inner)},
        fault_{fault},
        apply_{fault.apply},
        tracked_{*inner_, UINT32_MAX - layer * names_a_layer} {}

  const Topology& topology() const override { return inner_->topology(); }
  const Capabilities& capabilities() const override { return inner_->capabilities(); }
  Remarks remarks() const override {
    Remarks remarks = inner_->remarks();
    remarks.lines.push_back("planted fault: " + fault_.name);
    return remarks;
  }

  Outcome apply(const Op& op) override {
    const bool known =
        fault_.of_shards == tracked_.has_shards(op) && (fault_.level > 1 || !tracked_.is_newer(op));
    return tracked_.finish(known ? apply_(tracked_, op) : tracked_.pass(op));
  }

  void reset(std::uint64_t schedule) override {
    inner_->reset(schedule);
    tracked_.reset();
    apply_ = fault_.apply;
  }
  void before_exit() override { inner_->before_exit(); }

 private:
  std::unique_ptr<Backend> inner_;
  const Fault& fault_;
  FaultyApply apply_;
  InnerBackend tracked_;
};

}  // namespace
}  // namespace faults

const std::vector<Fault>& fault_catalogue() {
  static const std::vector<Fault> catalogue = [] {
    using namespace faults;
    std::vector<Fault> all;
    for (const auto area :
         {space_faults, copy_faults, alias_faults, layout_faults, view_faults, lifetime_faults,
          order_faults, limit_faults, descriptor_faults, history_faults}) {
      for (Fault& fault : area()) all.push_back(std::move(fault));
    }
    for (const auto area : {conversion_faults, change_faults}) {
      for (Fault& fault : area()) all.emplace_back(std::move(fault)).level = 2;
    }
    for (Fault& fault : sharding_faults()) {
      fault.level = 2;
      all.emplace_back(std::move(fault)).of_shards = true;
    }
    std::ranges::stable_sort(all, {}, &Fault::rule);
    return all;
  }();
  return catalogue;
}

const Fault& find_fault(const std::string& name) {
  std::vector<std::string> known;
  for (const Fault& fault : fault_catalogue()) {
    if (fault.name == lower_case(name)) return fault;
    known.push_back(fault.name);
  }
  throw InputError{fmt::format("no fault is named '{}'; {}", name, suggest(name, known))};
}

BackendFactory with_faults(BackendFactory inner, const std::vector<std::string>& names) {
  std::vector<const Fault*> planted;
  for (const std::string& name : names) {
    const Fault* fault = &find_fault(name);
    if (std::ranges::count(planted, fault) == 0) planted.push_back(fault);
  }
  return [inner = std::move(inner), planted](const Topology& topology) {
    std::unique_ptr<Backend> backend = inner(topology);
    for (std::uint32_t layer = 0; layer < planted.size(); ++layer) {
      backend = std::make_unique<faults::FaultyBackend>(std::move(backend), *planted[layer], layer);
    }
    return backend;
  };
}

}  // namespace memspace
