// The backend that passes each op to a child process.
#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "backends/remote/remote.h"
#include "backends/remote/wire.h"
#include "model/ops/spec.h"
#include "topology/support/files.h"
#include "topology/support/own_error.h"
#include "topology/support/process.h"

namespace memspace::remote {
namespace {

// After it has closed its output or failed, when its status is only wanted for the message.
constexpr Seconds time_to_exit{2};

// The message completes a sentence about the child: "exited with status 1".
class ChildError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

std::string complaint_about(std::string_view answer, const char* why = "") {
  constexpr std::size_t shown = 200;
  std::string start;
  for (const char c : answer.substr(0, shown)) {
    start += c >= ' ' && c <= '~' ? std::string{c}
                                  : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  const bool stray = !answer.starts_with('{') || answer.find('\n') != std::string_view::npos;
  return fmt::format(
      "answered `{}{}`, but {}", start, answer.size() > shown ? "..." : "",
      stray ? "each request gets one line of JSON; print all else to standard error" : why);
}

// What a reply means by leaving out the description of an array: that it is as asked for.
std::optional<Description> assumed_description(
    const Op& op, const Topology& topology, const std::unordered_map<Name, Description>& arrays) {
  using enum reference::Action;
  const OpSpec& spec = spec_of(op.kind());
  const bool makes_storage =
      spec.in_place || (spec.makes && *spec.makes <= reference::Role::descriptor);
  if (spec.action != show_description && !makes_storage) return std::nullopt;
  Description made;
  if (const auto* assemble = op.as<op::Assemble>()) return Description{assemble->shape};
  if (!spec.operands.empty()) {
    const auto found = arrays.find(*std::get<Name*>(spec.operands.front().in(const_cast<Op&>(op))));
    if (found != arrays.end()) made = {found->second.shape, found->second.space};
  }
  if (spec.action != borrow && spec.action != lend && spec.action != show_description)
    made.shape.layout = {};
  // The protocol has a view state its own extents, and a slice with positions too.
  if (spec.action == view) return made;
  for_each_field(op, [&](const Field& field, auto value) { outline(made.shape, field, value); });
  for_each_place(op, [&](auto id) { made.space = space_of(id, topology); });
  return made;
}

struct Launch {
  std::vector<std::string> arguments;
  std::string title;  // in messages
  std::string cure;   // if it does not start
  std::chrono::milliseconds time_to_start = usual_time_to_start;
  bool restarts_itself = false;  // after it answers `broken`, a hello makes it as good as new
};

class RemoteBackend final : public Backend, public ScriptWriter {
 public:
  explicit RemoteBackend(Launch launch) : launch_{std::move(launch)}, greeting_{start()} {}
  ~RemoteBackend() override { child_->finish(failure_ ? Seconds{0} : time_to_exit); }

  const Topology& topology() const override { return greeting_.topology; }
  const Capabilities& capabilities() const override { return greeting_.capabilities; }
  Remarks remarks() const override { return greeting_.remarks; }

  Outcome apply(const Op& op) override {
    std::string request;
    try {
      request = write_request(as_understood(op), topology());
    } catch (const InputError& error) {
      return {Status::out_of_memory, error.what()};
    }
    Outcome outcome = exchange(request, assumed_description(op, topology(), arrays_));
    if (const auto name = name_bound_by(op); name && outcome.description)
      arrays_[*name] = *outcome.description;
    return outcome;
  }

  void reset(std::uint64_t schedule) override {
    arrays_.clear();
    if (failure_) {
      start();
      failure_.reset();
    }
    const Outcome outcome = exchange(write_request(Reset{schedule}, topology()), {});
    if (outcome.ok()) return;
    if (!failure_) failure_ = "it refused to reset: " + outcome.message;
    throw std::runtime_error{*failure_};
  }

  bool writes_scripts() const override { return greeting_.writes_scripts; }

  Script write_script(const ScriptRequest& request) override try {
    reset(0);
    ScriptRequest understood = request;
    for (ScriptRequest::Line& line : understood.lines) line.op = as_understood(line.op);
    return read_script(ask(write_script_request(understood, topology())));
  } catch (const std::runtime_error& error) {
    failure_ = error.what();
    awaits_hello_ = false;
    return {.note = launch_.title + " failed to write one: " + *failure_};
  }

  // The end of its input tells it to exit, which lets it write its profile or its leak report.
  void before_exit() override {
    if (failure_ && !awaits_hello_) return;
    const Ending ending = child_->finish(no_time_limit);
    if (!ending.clean()) throw std::runtime_error{launch_.title + " " + ending.text()};
    if (!child_->unread().empty()) {
      throw std::runtime_error{launch_.title + " " + complaint_about(child_->unread() + "\n")};
    }
  }

 private:
  Op as_understood(Op op) const {
    if (std::ranges::count(capabilities().spellings(op.kind()), op.via) == 0) op.via.clear();
    return op;
  }

  // All that it answers, which may be more than a line. Throws ChildError.
  std::string ask(const std::string& request, Seconds patience = no_time_limit) {
    child_->send(request);
    const std::optional<std::string> line = child_->receive(patience, max_line_bytes);
    if (!line && !child_->has_no_more_to_say()) {
      throw ChildError{
          fmt::format("gave no answer in {:g} s (an answer ends in a newline, and is flushed)",
                      patience.count())};
    }
    if (!line) {
      const Ending ending = child_->finish(time_to_exit);
      throw ChildError{ending.kind == Ending::Kind::timed_out ? "closed its standard output"
                                                              : ending.text()};
    }
    if (line->size() > max_line_bytes) {
      throw ChildError{fmt::format("wrote a line of more than {} MiB", max_line_bytes >> 20)};
    }
    return child_->unread().empty() ? *line : *line + "\n" + child_->unread();
  }

  Greeting start() {
    std::string answer, problem;
    try {
      if (!std::exchange(awaits_hello_, false)) child_.emplace(launch_.arguments);
      answer = ask(write_hello(), launch_.time_to_start);
      Greeting greeting = read_greeting(answer);
      child_->forward_log(stderr);
      return greeting;
    } catch (const ChildError& error) {
      problem = error.what();
    } catch (const InputError& error) {
      // An adapter's greeting is made from its attributes.
      if (launch_.restarts_itself && answer.starts_with('{') &&
          answer.find('\n') == std::string::npos) {
        throw OwnError{fmt::format("{} has a wrong attribute: {}", launch_.title, error.what())};
      }
      problem = complaint_about(answer, error.what());
    }
    std::string message =
        fmt::format("{} did not start: it {}; {}", launch_.title, problem, launch_.cure);
    if (const std::string log = child_->log_tail(); !log.empty()) {
      message += "\nThe end of its error output:\n" + log;
    }
    throw Unavailable{message};
  }

  Outcome exchange(const std::string& request, const std::optional<Description>& assumed) {
    if (failure_) return {Status::broken, *failure_};
    std::string answer;
    try {
      answer = ask(request);
      Outcome outcome = read_outcome(answer, topology(), assumed);
      if (outcome.status != Status::broken) return outcome;
      failure_ = outcome.message;
      awaits_hello_ = launch_.restarts_itself;
      return {.status = Status::broken, .message = *failure_, .via = outcome.via};
    } catch (const ChildError& error) {
      failure_ = launch_.title + " " + error.what();
    } catch (const InputError& error) {
      failure_ = launch_.title + " " + complaint_about(answer, error.what());
    }
    return {Status::broken, *failure_};
  }

  Launch launch_;
  std::optional<Process> child_;
  bool awaits_hello_ = false;
  Greeting greeting_;
  std::unordered_map<Name, Description> arrays_;
  std::optional<std::string> failure_;  // why the child is of no more use
};

std::filesystem::path python_folder() {
  // Beside a build, the data folder is the source tree.
  const auto data = data_folder();
  return data / (std::filesystem::exists(data / "python") ? "python" : "backends/remote/python");
}

// The folder takes the place of the current one on the path, as it does for serve.py.
std::vector<std::string> running_python(const std::string& python, const std::string& source) {
  return {python, "-c",
          "import sys; sys.path[:] = sys.argv.pop(1), *filter(None, sys.path)\n" + source,
          python_folder()};
}

}  // namespace

std::unique_ptr<Backend> make_exec_backend(const std::string& command,
                                           std::chrono::milliseconds time_to_start) {
  if (command.empty()) throw InputError{"exec: names no command; write exec:./my-backend"};
  // Unlike dash, bash becomes a simple command, whose signals and death are then ours to see.
  return std::make_unique<RemoteBackend>(Launch{{"bash", "--norc", "-c", command},
                                                fmt::format("`{}`", command),
                                                "check the command against docs/protocol.md",
                                                time_to_start});
}

std::unique_ptr<Backend> make_adapter_backend(const std::string& library,
                                              const std::string& python) {
  const bool is_file = library.ends_with(".py");
  return std::make_unique<RemoteBackend>(Launch{
      .arguments = {python, python_folder() / "serve.py", library},
      .title = fmt::format(fmt::runtime(is_file ? "the adapter {}" : "the {} adapter"), library),
      .cure = fmt::format("install Python 3.10 or later with {}, and name it with --python "
                          "if it is not '{}'",
                          is_file ? "what it imports" : library, python),
      .restarts_itself = true});
}

std::vector<std::string> added_adapters(const std::string& python) {
  constexpr const char* listing =
      "from memspace import loading\n"
      "for name in loading.added(): print('adapter', name)";
  constexpr std::string_view mark = "adapter ";
  Process child{running_python(python, listing)};
  std::vector<std::string> names;
  while (const auto line = child.receive(usual_time_to_start, max_line_bytes)) {
    if (line->starts_with(mark)) names.push_back(line->substr(mark.size()));
  }
  return names;
}

int print_exchange_table(const std::vector<std::string>& adapters, const std::string& python,
                         bool json) {
  auto command = running_python(python, "from memspace.exchange import table\ntable.main()");
  command.emplace_back(json ? "json" : "text");
  command.insert(command.end(), adapters.begin(), adapters.end());
  Process child{command};
  bool printed = false;
  for (; const auto line = child.receive(no_time_limit); printed = true) fmt::print("{}\n", *line);
  const Ending ending = child.finish(usual_time_to_start);
  if (printed && ending.kind == Ending::Kind::exited && ending.number <= 1) return ending.number;
  if (ending.kind == Ending::Kind::exited && ending.number == 2) throw InputError{child.log_tail()};
  if (ending.kind == Ending::Kind::exited && ending.number == 3)
    throw Unavailable{child.log_tail()};
  throw Unavailable{fmt::format("{} {}; name Python 3.10 or later, with NumPy, with --python\n{}",
                                python, ending.text(), child.log_tail())};
}

}  // namespace memspace::remote
