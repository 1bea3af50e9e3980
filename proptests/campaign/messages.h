// What a worker and its supervisor say to each other: one value a line, as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "proptests/campaign/harness.h"
#include "proptests/campaign/shared.h"
#include "topology/support/process.h"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& value) {
    to = value ? json(*value) : json();
  }
  static void from_json(const json& from, std::optional<T>& value) {
    // Not get<T>(): Clang takes a nested struct with initializers to have no default constructor.
    value = from.is_null() ? std::nullopt : std::optional{T{}};
    if (value) from.get_to(*value);
  }
};

template <>
struct nlohmann::adl_serializer<memspace::Features> {
  static void to_json(json& to, const memspace::Features& value) { to = value.to_string(); }
  static void from_json(const json& from, memspace::Features& value) {
    value = memspace::Features{from.get<std::string>()};
  }
};

namespace memspace {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cause, rule, op, mode, from, span, phase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fate, kind, put_to_the_test, cause, note, via, type, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict::Mistake, step, why, other_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Remarks, lines, emulated_rules, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Claim, kind, array, other, space, type, dims, strides, index,
                                   offset, data, device, other_device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Script, text, reproduces, note, side, blame)

namespace campaigning {

struct ProgramText {
  std::string topology, steps;
};
ProgramText text_of(const Program& program);

// The requests, each with the type of its reply. A new worker first sends a BackendInfo.
struct RunCases {  // up to the first that fails
  static constexpr const char* name = "run_cases";
  std::uint64_t first = 0, stride = 1, end = UINT64_MAX;
  std::int64_t deadline = INT64_MAX;  // on the steady clock
  struct Reply {
    std::vector<CaseFailure> failures;
    Differences differences;
    // After a crash, since a backend that never starts again cannot be asked for it.
    std::optional<ProgramText> program;
  };
};
struct Generate {
  static constexpr const char* name = "generate";
  std::uint64_t case_number = 0;
  using Reply = ProgramText;
};
struct RunProgram {
  static constexpr const char* name = "run_program";
  ProgramText program;
  bool in_detail = false, serially = false, untraced = false, with_fates = false;
  using Reply = RunResult;
};
struct WriteScript {
  static constexpr const char* name = "write_script";
  ProgramText program;
  CaseFailure failure;
  using Reply = Script;
};
struct Close {
  static constexpr const char* name = "close";
  using Reply = bool;
  friend void to_json(nlohmann::json& /*to*/, const Close& /*request*/) {}
  friend void from_json(const nlohmann::json& /*from*/, Close& /*request*/) {}
};

// The lines that a worker sends. Any number of the first kind come before one of the others.
inline constexpr const char* failure_seen = "failure";
inline constexpr const char* reply_given = "reply";
inline constexpr const char* error_thrown = "error";

struct Thrown {
  enum class Kind : std::uint8_t { by_backend, unavailable, bad_input, own_error };
  Kind kind{};
  std::string what;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseFailure, subject, cause, message, step, seen_at, kind,
                                   witness, via, type, claim)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunResult, failures, fates, mistake, vias)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendInfo, own_topologies, versions, write_scripts, remarks,
                                   why_not, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramText, topology, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunCases, first, stride, end, deadline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunCases::Reply, failures, differences, program)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Generate, case_number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunProgram, program, in_detail, serially, untraced, with_fates)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteScript, program, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Thrown, kind, what)

// A backend's messages need not be UTF-8.
template <typename Value>
std::string message_line(const char* key, const Value& value) {
  nlohmann::json message;
  message[key] = value;
  return message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// The whole life of a worker. Returns its exit status. In worker_main.cpp.
int worker_main(const Parent& parent, const Campaign& campaign, Progress& progress,
                const Signals& signals);

}  // namespace campaigning
}  // namespace memspace
