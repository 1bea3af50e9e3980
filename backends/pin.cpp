#include "backends/pin.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include "backends/remote/fields.h"
#include "backends/remote/wire.h"
#include "topology/support/files.h"

namespace memspace {
namespace {

constexpr std::uint64_t max_capabilities_bytes = 1 << 20;
constexpr std::size_t most_losses_named = 12;

class PinnedBackend final : public Backend {
 public:
  PinnedBackend(std::unique_ptr<Backend> inner, const Capabilities& pinned, std::string file,
                bool keeps_its_spaces)
      : inner_{std::move(inner)},
        capabilities_{keeps_its_spaces ? inner_->capabilities() : pinned},
        file_{std::move(file)} {
    for (std::size_t i = 0; i < op_kind_count; ++i) {
      const auto op = static_cast<OpKind>(i);
      for (std::size_t n = 0; n < feature_count; ++n) hold(pinned, op, static_cast<Feature>(n));
      for (std::size_t n = 0; n < type_count; ++n) hold(pinned, op, static_cast<Type>(n));
    }
    if (!keeps_its_spaces) compare_sharing(pinned);
  }

  const Topology& topology() const override { return inner_->topology(); }
  const Capabilities& capabilities() const override { return capabilities_; }
  Outcome apply(const Op& op) override { return inner_->apply(op); }
  void reset(std::uint64_t schedule) override { inner_->reset(schedule); }

  Remarks remarks() const override {
    Remarks remarks = inner_->remarks();
    remarks.lines.push_back(lost_.empty() ? "capabilities pinned by " + file_ : losses());
    return remarks;
  }

  void before_exit() override {
    inner_->before_exit();
    if (!lost_.empty()) throw std::runtime_error{losses()};
  }

 private:
  template <typename Trait>
  void hold(const Capabilities& pinned, OpKind op, Trait trait) {
    const Support own = inner_->capabilities().support(op, trait),
                  wanted = pinned.support(op, trait);
    // What a backend calls undefined is never tried, whatever the file says.
    capabilities_.set(trait, own == Support::undefined ? own : wanted, op);
    if (wanted != Support::declared || own == Support::declared) return;
    lost_.push_back(fmt::format("{} {}", to_string(op), to_string(trait)));
  }

  void compare_sharing(const Capabilities& pinned) {
    const auto& spaces = topology().spaces();
    for (std::uint32_t from = 0; from < spaces.size(); ++from) {
      for (std::uint32_t to = 0; to < spaces.size(); ++to) {
        if (!pinned.can_share(SpaceId{from}, SpaceId{to}) ||
            inner_->capabilities().can_share(SpaceId{from}, SpaceId{to})) {
          continue;
        }
        lost_.push_back(fmt::format("sharing {} {}", spaces[from].name, spaces[to].name));
      }
    }
  }

  std::string losses() const {
    std::string list;
    for (std::size_t i = 0; i < std::min(lost_.size(), most_losses_named); ++i) {
      list += fmt::format("{}`{}`", i == 0 ? "" : ", ", lost_[i]);
    }
    if (lost_.size() > most_losses_named) {
      list += fmt::format(" and {} more", lost_.size() - most_losses_named);
    }
    return fmt::format("the backend has lost what {} pins: {}", file_, list);
  }

  std::unique_ptr<Backend> inner_;
  Capabilities capabilities_;
  std::string file_;
  std::vector<std::string> lost_;
};

[[noreturn]] void bad_pin(const std::string& file, const InputError& error) {
  throw InputError{
      fmt::format("{}: {}; `memspace capabilities` writes such a file", file, error.what())};
}

}  // namespace

Pin::Pin(const std::string& file, bool takes_topology)
    : file_{file}, takes_topology_{takes_topology} {
  const std::string text = read_text(file, max_capabilities_bytes);
  try {
    remote::Json json = remote::parse_object(text);
    if (takes_topology) {
      json.erase("sharing");
      json.erase("headroom");
    }
    json_ = remote::one_line(json);
  } catch (const InputError& error) {
    bad_pin(file, error);
  }
}

Capabilities Pin::read(const Topology& topology) const {
  try {
    return remote::read_capabilities(json_, topology);
  } catch (const InputError& error) {
    bad_pin(file_, error);
  }
}

BackendFactory Pin::around(BackendFactory inner) const {
  return [pin = *this, inner = std::move(inner)](const Topology& topology) {
    std::unique_ptr<Backend> backend = inner(topology);
    const Capabilities pinned = pin.read(backend->topology());
    return std::make_unique<PinnedBackend>(std::move(backend), pinned, pin.file_,
                                           pin.takes_topology_);
  };
}

}  // namespace memspace
