// The result of a simulation: for people, as JSON, and as a Perfetto trace.
#pragma once

#include <nlohmann/json.hpp>

#include "model/simulate/simulate.h"

namespace memspace::cli {

std::string simulation_text(const simulate::Schedule& schedule, const simulate::Timeline& timeline);
nlohmann::json simulation_json(const simulate::Schedule& schedule,
                               const simulate::Timeline& timeline);
// In the Trace Event format. The timeline was sampled.
std::string simulation_trace(const simulate::Schedule& schedule,
                             const simulate::Timeline& timeline);

// On one line, with any bytes that are not UTF-8 replaced.
inline std::string dumped(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace memspace::cli
