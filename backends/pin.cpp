#include "backends/pin.h"

#include <fmt/format.h>
#include <memspace/error.h>

#include "backends/remote/fields.h"
#include "backends/remote/wire.h"
#include "topology/support/every.h"
#include "topology/support/files.h"

namespace memspace {
namespace {

constexpr std::uint64_t max_capabilities_bytes = 1 << 20;
constexpr std::size_t most_losses_named = 12;

class PinnedBackend final : public Backend, public ScriptWriter {
 public:
  PinnedBackend(std::unique_ptr<Backend> inner, const Capabilities& pinned, std::string file,
                bool keeps_its_spaces)
      : inner_{std::move(inner)},
        capabilities_{keeps_its_spaces ? inner_->capabilities() : pinned},
        file_{std::move(file)} {
    for (const OpKind op : every<OpKind>(op_kind_count)) {
      for (const Feature feature : every<Feature>(feature_count)) hold(pinned, op, feature);
      for (const Type type : every<Type>(type_count)) hold(pinned, op, type);
      for (const Limit limit : every<Limit>(limit_count)) hold_limit(pinned, op, limit);
      capabilities_.set_spellings(op, inner_->capabilities().spellings(op));
    }
    if (!keeps_its_spaces) compare_sharing(pinned);
  }

  const Topology& topology() const override { return inner_->topology(); }
  const Capabilities& capabilities() const override { return capabilities_; }
  Outcome apply(const Op& op) override { return inner_->apply(op); }
  void reset(std::uint64_t schedule) override { inner_->reset(schedule); }

  bool writes_scripts() const override { return writer_ != nullptr && writer_->writes_scripts(); }
  Script write_script(const ScriptRequest& request) override {
    return writer_->write_script(request);
  }

  Remarks remarks() const override {
    Remarks remarks = inner_->remarks();
    remarks.lines.push_back(lost_.empty() ? "capabilities pinned by " + file_ : losses());
    return remarks;
  }

  void before_exit() override {
    if (!lost_.empty()) throw LostCapability{losses()};
    inner_->before_exit();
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

  void hold_limit(const Capabilities& pinned, OpKind op, Limit limit) {
    const auto own = inner_->capabilities().limit(op, limit), wanted = pinned.limit(op, limit);
    capabilities_.set_limit(limit, wanted, op);
    if (own && *own < wanted.value_or(UINT64_MAX) && pinned.declares(op, Feature::basic))
      lost_.push_back(fmt::format("{} {} above {}", to_string(op), to_string(limit), *own));
  }

  void compare_sharing(const Capabilities& pinned) {
    const std::vector<SpaceId> spaces = every<SpaceId>(topology().spaces().size());
    for (const SpaceId from : spaces) {
      for (const SpaceId to : spaces) {
        if (!pinned.can_share(from, to) || inner_->capabilities().can_share(from, to)) continue;
        lost_.push_back("sharing " + topology().space(from).name + " " + topology().space(to).name);
      }
    }
  }

  std::string losses() const {
    const std::size_t named = std::min(lost_.size(), most_losses_named);
    return fmt::format(
        "the backend has lost what {} pins: `{}`{}", file_,
        fmt::join(lost_.begin(), lost_.begin() + named, "`, `"),
        named < lost_.size() ? fmt::format(" and {} more", lost_.size() - named) : "");
  }

  std::unique_ptr<Backend> inner_;
  ScriptWriter* writer_ = dynamic_cast<ScriptWriter*>(inner_.get());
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
