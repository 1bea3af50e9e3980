// What a backend needs in order to write a failure as a script in its own language.
#pragma once

#include <memspace/op.h>

#include <optional>
#include <string>
#include <vector>

namespace memspace {

// What should have been so at the step where a failure showed. docs/protocol.md lists the kinds,
// and the fields that each has.
struct Claim {
  std::string kind;          // empty if no script could check it
  std::string array, other;  // labels
  std::string space, type;
  Dims dims, strides;
  std::optional<Dims> index;
  std::int64_t offset = 0;
  Bytes data;
  std::string device{}, other_device{};  // whose shard of `array`, or of `other`, is meant
};

struct ScriptRequest {
  struct Line {
    Op op;
    std::string label;       // of its result
    bool refusable = false;  // a refusal of it would mend the failure
  };
  std::uint64_t schedule = 0;
  std::vector<Line> lines;  // the claim is about the last
  Claim claim;
  std::string broken, message;  // "RULE: its promise", and what was seen
  double op_timeout = 0;
};

struct Script {
  std::string text;  // empty if there is none
  bool reproduces = false;
  std::string note;  // why there is none, or why it does not reproduce
  // Where arrays cross between libraries: "producer" or "consumer", and a sentence that says why.
  std::string side{}, blame{};
};

// A Backend that can write scripts is one of these too.
class ScriptWriter {
 public:
  virtual ~ScriptWriter() = default;
  virtual bool writes_scripts() const = 0;
  // Whatever goes wrong is told in the note.
  virtual Script write_script(const ScriptRequest& request) = 0;
};

}  // namespace memspace
