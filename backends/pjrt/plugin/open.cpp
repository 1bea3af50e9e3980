// Opens a plugin, after child processes have found out what it can do.
#include <fmt/format.h>
#include <memspace/error.h>

#include <algorithm>
#include <map>

#include "backends/pjrt/pjrt.h"
#include "backends/pjrt/plugin/backend.h"
#include "backends/pjrt/plugin/probes.h"

namespace memspace::pjrt {
namespace {

constexpr Seconds time_to_start{100};
constexpr int most_hangs = 5;

// The first letter of each line that a probing child sends. A message may follow it.
enum class Tag : char {
  started = 's',
  unavailable = 'u',
  bad_input = 'i',
  calling = 'c',  // the number of an op's kind, or of Crashes::in_reset
  // Each of these ends a probe.
  accepted = 'y',
  not_pinned = 'p',
  unimplemented = 'n',
  erred = 'e',
  broke = 'b',
};

void tell(const Parent& parent, Tag tag, std::string message = {}) {
  std::ranges::replace(message, '\n', ' ');
  parent.send(static_cast<char>(tag) + message);
}

void run_probe(const Probe& probe, PluginBackend& backend, const Parent& parent) {
  const auto announce = [&](OpKind call) {
    tell(parent, Tag::calling, std::to_string(index_of(call)));
  };
  std::optional<Refusal> refusal;
  try {
    probe.run(backend.topology(), [&](const Op& op) {
      announce(op.kind());
      const Outcome outcome = backend.apply(op);
      if (outcome.status == Status::broken) throw Violation{outcome.message};
      if (!outcome.ok()) throw Refusal{outcome.message, backend.last_refusal()};
    });
  } catch (const Refusal& error) {
    refusal = error;
  }
  announce(Crashes::in_reset);
  backend.reset(0);
  if (!refusal) return tell(parent, Tag::accepted);
  tell(parent, refusal->code == PJRT_Error_Code_UNIMPLEMENTED ? Tag::unimplemented : Tag::erred,
       refusal->what());
}

int probe_from(std::size_t first, const Plugin& plugin, const Parent& parent) {
  try {
    PluginBackend backend{plugin.path, plugin.options};
    const auto pin = plugin.pin ? std::optional{plugin.pin(backend.topology())} : std::nullopt;
    tell(parent, Tag::started);
    for (std::size_t i = first; i < probes().size(); ++i) {
      if (pin && !probes()[i].is_declared_in(*pin)) {
        tell(parent, Tag::not_pinned);
      } else {
        run_probe(probes()[i], backend, parent);
      }
    }
  } catch (const InputError& error) {
    tell(parent, Tag::bad_input, error.what());
  } catch (const Unavailable& error) {
    tell(parent, Tag::unavailable, error.what());
  } catch (const Violation& error) {
    tell(parent, Tag::broke, error.what());
  }
  return 0;
}

// Probes in child processes, since a fork of a process that has loaded a plugin lacks its threads.
class ProbedPlugin {
 public:
  explicit ProbedPlugin(Plugin plugin) : plugin_{std::move(plugin)} {
    auto child = start_without_preallocation();
    while (answers_.size() < probes().size()) {
      if (!child) child = start();
      if (!follow_probe(*child)) child.reset();
    }
    for (const auto& [message, titles] : errors_) {
      remarks_.push_back(
          fmt::format("an error in the probe of {}: {}", fmt::join(titles, ", "), message));
    }
    for (const std::string& account : crashes_.accounts()) {
      remarks_.push_back(account.substr(0, account.find('\n')));
    }
  }

  std::unique_ptr<Backend> open() const {
    auto backend = std::make_unique<PluginBackend>(plugin_.path, plugin_.options);
    // A pin may declare more than any probe asks about.
    Capabilities capabilities = plugin_.pin
                                    ? plugin_.pin(backend->topology())
                                    : unprobed_capabilities(backend->topology(), backend->on_cpu());
    for (std::size_t i = 0; i < answers_.size(); ++i) {
      const Probe& probe = probes()[i];
      if (plugin_.pin) {
        if (answers_[i] == Tag::unimplemented || answers_[i] == Tag::erred)
          probe.set(capabilities, Support::undeclared);
      } else if (answers_[i] == Tag::accepted) {
        probe.set(capabilities, Support::declared);
        if (probe.imply) probe.imply(capabilities);
      }
    }
    backend->declare(capabilities, remarks_, crashes_);
    return backend;
  }

 private:
  // Completes a sentence about a child that has stopped answering, and adds its last output.
  static std::string fate_of(Process& child, const std::string& when) {
    const std::string how = child.has_no_more_to_say() ? child.finish(Seconds{5}).text() : "hung";
    const std::string log = child.log_tail();
    return fmt::format("{} {}{}{}", how, when, log.empty() ? "" : "\n", log);
  }

  std::unique_ptr<Process> start() {
    auto child = std::make_unique<Process>(
        [&](const Parent& parent) { return probe_from(answers_.size(), plugin_, parent); });
    const auto line = child->receive(time_to_start);
    if (line && Tag{line->at(0)} == Tag::started) return child;
    if (line && Tag{line->at(0)} == Tag::bad_input) throw InputError{line->substr(1)};
    died_at_start_ = !line;
    const char* when = "while it made its client; check its device and --plugin-option";
    std::string why = line ? line->substr(1) : plugin_.path + " " + fate_of(*child, when);
    for (const std::string& account : crashes_.accounts()) why += "\nBefore that, " + account;
    throw Unavailable{why};
  }

  // By default, XLA's GPU client takes most of a GPU's memory, and leaves none for a second worker.
  // Other clients may reject that option, and none can be asked before it is made.
  std::unique_ptr<Process> start_without_preallocation() {
    const auto is_the_option = [](const std::string& option) {
      return option.starts_with("preallocate=");
    };
    if (std::ranges::any_of(plugin_.options, is_the_option)) return start();
    plugin_.options.emplace_back("preallocate=false");
    try {
      return start();
    } catch (const Unavailable&) {
      if (died_at_start_)
        remarks_.emplace_back(
            "the plugin died or hung when offered the option preallocate=false, and was started "
            "without it");
      plugin_.options.pop_back();
      return start();
    }
  }

  // Takes the next probe's answer. False if the child is of no more use.
  bool follow_probe(Process& child) {
    const Probe& probe = probes()[answers_.size()];
    const std::string title = fmt::format("`{}`", probe.title());
    OpKind call = Crashes::in_reset;
    bool reached_its_op = false;
    std::optional<std::string> line;
    while ((line = child.receive(plugin_.patience)) && Tag{line->at(0)} == Tag::calling) {
      call = static_cast<OpKind>(std::stoi(line->substr(1)));
      reached_its_op = reached_its_op || call == probe.op;
    }
    if (line && Tag{line->at(0)} != Tag::broke) {
      answers_.push_back(Tag{line->at(0)});
      if (answers_.back() == Tag::erred) errors_[line->substr(1)].push_back(title);
      return true;
    }
    if (!line && !child.has_no_more_to_say() && ++hangs_ == most_hangs) {
      throw Unavailable{fmt::format(
          "{} hung in {} probes, the last of {}; check its device, or raise --op-timeout",
          plugin_.path, hangs_, title)};
    }
    const std::string when = "when asked for " + title;
    crashes_.add(call,
                 "the plugin " + (line ? fmt::format("broke down {}: {}", when, line->substr(1))
                                       : fate_of(child, when)));
    // The capability stays declared, so that the campaign meets the crash too.
    answers_.push_back(reached_its_op ? Tag::accepted : Tag::broke);
    return false;
  }

  Plugin plugin_;
  std::vector<Tag> answers_;                                // by probe
  std::map<std::string, std::vector<std::string>> errors_;  // the probes that gave each message
  std::vector<std::string> remarks_;
  Crashes crashes_;
  int hangs_ = 0;
  bool died_at_start_ = false;
};

}  // namespace

std::optional<std::string> why_absent() { return std::nullopt; }

BackendFactory plugin_factory(const Plugin& plugin) {
  if (plugin.path.empty()) throw InputError{"pjrt: names no plugin; write pjrt:./plugin.so"};
  return [probed = ProbedPlugin{plugin}](const Topology&) { return probed.open(); };
}

}  // namespace memspace::pjrt
