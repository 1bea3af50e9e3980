#include "proptests/campaign/worker.h"

#include <fmt/core.h>
#include <memspace/error.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "model/text/text.h"
#include "topology/support/own_error.h"

namespace memspace::campaigning {
namespace {

using Message = nlohmann::json;

// Importing a large library, or loading a GPU's driver, can be slow.
constexpr double seconds_to_start = 180;
constexpr std::string_view hang_words = "it hung: ";

// CBOR, since a backend's messages need not be UTF-8.
std::string packed(const Message& message) {
  std::string bytes;
  Message::to_cbor(message, bytes);
  return bytes;
}

Message step_message(const std::optional<StepIndex>& step) {
  return step ? Message(*step) : Message();
}

std::optional<StepIndex> read_step(const Message& step) {
  return step.is_null() ? std::nullopt : std::optional{step.get<StepIndex>()};
}

Message sightings_message(const std::vector<Sighting>& sightings) {
  Message list = Message::array();
  for (const Sighting& s : sightings) {
    list.push_back({s.subject, s.rule, s.cause, s.message, s.step, s.seen_at,
                    step_message(s.witness), s.fatal});
  }
  return list;
}

std::vector<Sighting> read_sightings(const Message& list) {
  std::vector<Sighting> sightings;
  for (const Message& s : list) {
    sightings.push_back({s[0], s[1], s[2], s[3], s[4], s[5], read_step(s[6]), s[7]});
  }
  return sightings;
}

// The worker's side.
class Server {
 public:
  Server(const Campaign& campaign, Vitals& vitals, const Signals& signals)
      : lab_{campaign, vitals}, vitals_{vitals}, signals_{signals} {}

  Message introduce() const {
    const Introduction said = lab_.introduce();
    return {{"topologies", said.own_topologies},
            {"remarks", said.remarks.lines},
            {"emulated", said.remarks.emulated_rules},
            {"obstacles", said.obstacles}};
  }

  Message answer(const Message& request) {
    if (request.contains("first")) return run(request);
    if (request.contains("text")) return examine(request);
    const Program program = lab_.generate(request["case"]);
    return {{"topology", program.topology.yaml()}, {"text", to_text(program, "-")}};
  }

 private:
  Message run(const Message& request) {
    const Clock::time_point deadline{Clock::duration{request["deadline"].get<Clock::rep>()}};
    const std::uint64_t end = request["end"];
    const std::uint64_t stride = request["stride"];
    std::vector<Sighting> sightings;
    for (std::uint64_t number = request["first"];
         number < end && sightings.empty() && !signals_.stop && Clock::now() < deadline;
         number += stride) {
      vitals_.case_number = number;
      ++vitals_.coverage.cases;
      sightings = lab_.examine(lab_.generate(number), {.coverage = &vitals_.coverage}).sightings;
    }
    return {{"sightings", sightings_message(sightings)}, {"differences", lab_.take_differences()}};
  }

  Message examine(const Message& request) {
    if (!topology_ || yaml_ != request["topology"]) {
      yaml_ = request["topology"];
      topology_ = Topology::parse(yaml_, "the program's topology");
    }
    const Topology topology = lab_.topology_for(*topology_);
    std::optional<Program> program;
    try {
      program = parse_program(request["text"].get<std::string>(), "the program", topology);
    } catch (const InputError& error) {
      return {{"sightings", Message::array()}, {"mistake", {0, error.what(), nullptr}}};
    }
    RunOptions options;
    options.keep_notes = options.keep_sights = request["in_detail"];
    if (options.keep_notes) options.coverage = &vitals_.coverage;
    if (request["serially"]) options.serial_from = 0;
    const Examination found = lab_.examine(*program, options);
    Message reply{{"sightings", sightings_message(found.sightings)}};
    if (const auto& mistake = found.mistake) {
      reply["mistake"] = {mistake->step, mistake->why, step_message(mistake->other_step)};
    }
    for (std::size_t i = 0; options.keep_notes && i < found.fates.size(); ++i) {
      reply["fates"].push_back(Message::array({found.fates[i].kind, found.fates[i].note}));
    }
    return reply;
  }

  Lab lab_;
  Vitals& vitals_;
  const Signals& signals_;
  std::string yaml_;
  std::optional<Topology> topology_;
};

void serve(const Channel& channel, const Campaign& campaign, Vitals& vitals,
           const Signals& signals) {
  try {
    Server server{campaign, vitals, signals};
    channel.send(packed(server.introduce()));
    while (const auto request = channel.receive()) {
      channel.send(packed(server.answer(Message::from_cbor(*request))));
    }
  } catch (const Unavailable& error) {
    channel.send(packed({{"unavailable", error.what()}}));
  } catch (const OwnError& error) {
    channel.send(packed({{"bad_input", error.what()}}));
  } catch (const InputError& error) {
    channel.send(packed({{"bad_input", error.what()}}));
  }
}

Message unpacked(const std::string& bytes) {
  Message message = Message::from_cbor(bytes);
  if (message.contains("unavailable")) throw Unavailable{message["unavailable"].get<std::string>()};
  if (message.contains("bad_input")) throw InputError{message["bad_input"].get<std::string>()};
  return message;
}

std::string with_output(const std::string& message, const std::string& output) {
  return output.empty() ? message : message + "\nthe end of its output:\n" + output;
}

}  // namespace

Worker::Worker(const Campaign& campaign, Vitals& vitals, const Signals& signals,
               std::function<void()> tick)
    : campaign_{campaign}, vitals_{vitals}, signals_{signals}, tick_{std::move(tick)} {}

bool Worker::is_a_hang(const Sighting& sighting) {
  return sighting.message.starts_with(hang_words);
}

std::string Worker::await(double patience) {
  std::uint64_t beats = vitals_.pulse.beats;
  Clock::time_point last_beat = Clock::now();
  death_.clear();
  for (bool silent = false; !silent && !signals_.interrupted;) {
    if (fork_->channel().ready(50)) {
      if (auto reply = fork_->channel().receive()) return std::move(*reply);
      death_ = "the process " + fork_->end(1000);
      break;
    }
    if (tick_) tick_();
    if (std::exchange(beats, vitals_.pulse.beats.load()) != beats) last_beat = Clock::now();
    silent = std::chrono::duration<double>{Clock::now() - last_beat}.count() > patience;
  }
  if (death_.empty()) {
    fork_->end(0);
    death_ = fmt::format("{}the op did not return within {:g} s", hang_words, patience);
  }
  death_ = with_output(death_, fork_->last_output());
  fork_.reset();
  return "";
}

void Worker::start() {
  fork_ = std::make_unique<Fork>(
      [&](const Channel& channel) { serve(channel, campaign_, vitals_, signals_); },
      Fork::Output::captured);
  const std::string greeting = await(seconds_to_start);
  if (greeting.empty()) {
    if (signals_.interrupted) return;
    throw Unavailable{
        fmt::format("{} did not start: {}", campaign_.subjects[vitals_.subject].name, death_)};
  }
  const Message said = unpacked(greeting);
  introduction_ = {said["topologies"], {said["remarks"], said["emulated"]}, said["obstacles"]};
}

const Introduction& Worker::introduction() {
  if (!introduction_) start();
  if (!introduction_) introduction_.emplace().own_topologies.resize(campaign_.subjects.size());
  return *introduction_;
}

std::string Worker::ask(const std::string& request, double patience) {
  if (!fork_ && !signals_.interrupted) start();
  if (!fork_) return "";
  fork_->forget_output();
  fork_->channel().send(request);
  return await(patience);
}

// Adds the worker's death to what it saw, or retires it if it saw something fatal.
void Worker::bury(std::vector<Sighting>& sightings) {
  if (fork_) {
    const auto fatal =
        std::find_if(sightings.begin(), sightings.end(), [](const Sighting& s) { return s.fatal; });
    if (fatal == sightings.end()) return;
    fatal->message = with_output(fatal->message, fork_->last_output());
    if (campaign_.subjects[fatal->subject].restarts_itself) return;
    fork_->end(0);
    fork_.reset();
  } else if (!signals_.interrupted) {
    Cause cause = vitals_.pulse.cause;
    cause.rule = Rule::error_survives;
    const StepIndex step = vitals_.pulse.step;
    sightings.push_back(
        {vitals_.subject, cause.rule, to_string(cause), death_, step, step, {}, true});
  }
}

Worker::Stretch Worker::run(const Cases& cases) {
  vitals_.case_number = cases.first;
  const std::string bytes = ask(packed({{"first", cases.first},
                                        {"stride", cases.stride},
                                        {"end", cases.end},
                                        {"deadline", cases.deadline.time_since_epoch().count()}}),
                                campaign_.op_timeout);
  Stretch stretch{vitals_.case_number};
  if (!bytes.empty()) {
    const Message reply = unpacked(bytes);
    stretch.sightings = read_sightings(reply["sightings"]);
    stretch.differences = reply["differences"];
  }
  bury(stretch.sightings);
  return stretch;
}

std::optional<Program> Worker::generate(std::uint64_t case_number) {
  const std::string bytes = ask(packed({{"case", case_number}}), seconds_to_start);
  if (bytes.empty()) return std::nullopt;
  const Message reply = unpacked(bytes);
  const std::string origin = fmt::format("case {}", case_number);
  return parse_program(reply["text"].get<std::string>(), origin,
                       Topology::parse(reply["topology"].get<std::string>(), origin));
}

Examination Worker::examine(const Program& program, const Request& request) {
  const std::string bytes = ask(packed({{"topology", program.topology.yaml()},
                                        {"text", to_text(program, "-")},
                                        {"in_detail", request.in_detail},
                                        {"serially", request.serially}}),
                                request.op_timeout);
  Examination found;
  if (!bytes.empty()) {
    const Message reply = unpacked(bytes);
    found.sightings = read_sightings(reply["sightings"]);
    if (reply.contains("mistake")) {
      const Message& mistake = reply["mistake"];
      found.mistake = {mistake[0], mistake[1], read_step(mistake[2])};
    }
    for (const Message& fate : reply.value("fates", Message::array())) {
      found.fates.push_back({fate[0], {}, fate[1]});
    }
  }
  bury(found.sightings);
  return found;
}

}  // namespace memspace::campaigning
