// The model backend, made to stray where a trace says so.
#pragma once

#include <algorithm>
#include <sstream>
#include <utility>

#include "model/judge/runner.h"
#include "model/reference/model_backend.h"
#include "model/text/text.h"

namespace memspace {

// A trace is a program with `;` between its ops. After `=>` comes what the backend does instead:
// another op, or one of the words below. The host array h is there from the start.
class Strayer final : public Backend {
 public:
  struct Options {
    bool strays = true;
    bool terse = false;  // it describes nothing
    Capabilities capabilities = Capabilities::all(latest_level());
    std::function<void(const Op&, Outcome&)> edit;
    Topology topology = Topology::load("two-gpus-one-pool");
  };

  Strayer(std::string trace, Options options)
      : options_{std::move(options)}, topology_{options_.topology} {
    if (trace.starts_with("contexts;")) {
      topology_ = Topology::load("two-contexts");
      trace.erase(0, trace.find(';') + 1);
    }
    std::istringstream lines{"h = host s32[4] data=1,2,3,4;" + trace};
    std::string asked, done;
    for (std::string line; std::getline(lines, line, ';');) {
      const std::size_t arrow = line.find(" => ");
      const std::string instead = arrow == std::string::npos ? "" : line.substr(arrow + 4);
      const bool is_op = instead.find(' ') != std::string::npos;
      asked += line.substr(0, arrow) + "\n";
      done += (is_op ? instead : line.substr(0, arrow)) + "\n";
      words_.push_back(is_op ? "" : instead);
    }
    asked_ = parse_program(asked, "trace", topology_);
    done_ = parse_program(done, "trace", topology_);
    model_ = make_model_backend(topology_);
  }

  const Topology& topology() const override { return topology_; }
  const Capabilities& capabilities() const override { return options_.capabilities; }
  void reset(std::uint64_t schedule) override { model_->reset(schedule); }

  Outcome apply(const Op& op) override {
    const auto* sync = op.as<op::Sync>();
    if (late_ && sync != nullptr && !sync->name) model_->apply(*std::exchange(late_, {}));
    const auto step = std::ranges::find(asked_.steps, &op, [](const Step& s) { return &s.op; });
    const bool strays = options_.strays && step != asked_.steps.end();
    Outcome outcome = strays ? stray(step - asked_.steps.begin()) : model_->apply(op);
    if (options_.terse) outcome.description.reset();
    if (options_.edit) options_.edit(op, outcome);
    return outcome;
  }

  Verdict verdict(const RunOptions& options = {}) {
    return Runner{*this}.diagnose(asked_, options);
  }

  // The first rule that it broke, or else whether `rule` held.
  std::string answer(Rule rule) {
    Coverage coverage;
    const Verdict seen = verdict({.coverage = &coverage});
    if (seen.mistake) return seen.mistake->why;
    if (!seen.failures.empty())
      return "broke " + std::string{to_string(seen.failures[0].cause.rule)};
    return coverage.rules[index_of(rule)] > 0 ? "held" : "unobservable";
  }

 private:
  Outcome stray(std::size_t step) {
    const Op& op = done_.steps[step].op;
    const std::string& word = words_[step];
    if (word == "refuse") return Outcome::refusal("no");
    if (word == "full") return {Status::out_of_memory, "full"};
    if (word == "crash") return {Status::broken, "crashed"};
    if (word == "late") late_ = op;
    if (word == "late" || word == "nothing") return {};
    // The write before it is lost, but only if the group was opened.
    if (word == "forget") {
      Outcome outcome = model_->apply(op);
      model_->apply({op::Copy{Name{0}, Name{1}}});
      return outcome;
    }
    if (word == "regret") model_->apply({op.body});
    Outcome outcome = model_->apply(op);
    if (word == "renege") return Outcome::refusal("done, but no");
    if (word == "misplace") *outcome.description->address += 4;
    if (word == "transpose") outcome.description->shape.layout.minor_to_major = {0, 1};
    if (word == "release") outcome.released.push_back(Name{0});
    if (word == "leak") outcome.released.clear();
    return outcome;
  }

  Options options_;
  Topology topology_;
  Program asked_{topology_}, done_{topology_};
  std::vector<std::string> words_;
  std::unique_ptr<Backend> model_;
  std::optional<Op> late_;
};

}  // namespace memspace
