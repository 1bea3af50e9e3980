// The lines of the protocol that docs/protocol.md describes. Every reader throws InputError,
// and those of replies throw OwnError for an error in an adapter.
#pragma once

#include <memspace/backend.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "model/judge/script.h"

namespace memspace::remote {

inline constexpr std::uint32_t protocol_version = 1;
inline constexpr std::size_t max_line_bytes = std::size_t{1} << 29;
inline constexpr int max_nesting = 32;

struct Hello {
  std::uint32_t version = protocol_version;
};
struct Reset {
  std::uint64_t schedule = 0;
};
using Request = std::variant<Hello, Reset, Op>;

std::string write_hello();
// Throws InputError if the op's data would not fit in a line.
std::string write_request(Request request, const Topology& topology);
Request read_request(std::string_view line, const Topology& topology);

std::string write_outcome(Outcome outcome, const Topology& topology);
// If the op describes an array, `assumed` supplies whatever the reply leaves out.
Outcome read_outcome(std::string_view line, const Topology& topology,
                     const std::optional<Description>& assumed);

std::string write_script_request(const ScriptRequest& request, const Topology& topology);
Script read_script(std::string_view line);

// The answer to Hello.
struct Greeting {
  Topology topology;
  Capabilities capabilities;
  Remarks remarks;
  bool writes_scripts = false;
};
std::string write_greeting(const Backend& backend);
// Throws Unavailable if the backend says that it is, or speaks another version.
Greeting read_greeting(std::string_view line);

// The greeting's "capabilities" alone, one op a line, as a file keeps them.
std::string write_capabilities(const Capabilities& capabilities, const Topology& topology);
Capabilities read_capabilities(std::string_view text, const Topology& topology);

}  // namespace memspace::remote
