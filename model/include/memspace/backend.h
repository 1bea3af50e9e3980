// The one interface between memspace and whatever it checks.
#pragma once

#include <memspace/capabilities.h>
#include <memspace/op.h>
#include <memspace/topology.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace memspace {

// Where an array or descriptor is, as the backend sees it.
struct Description {
  Shape shape;  // with the layout that its bytes really have
  SpaceId space{};
  // The devices that can use it, in any order. Empty if the backend does not say.
  boost::container::small_vector<DeviceId, 4> devices;
  // Of the element whose indices are all zero. Absent if the backend cannot tell.
  std::optional<std::uint64_t> address;
  // False where the backend cannot tell, and the field only repeats what was asked for. The rules
  // that rest on it then do not count as exercised.
  bool space_known = true;
  bool layout_known = true;
};

// What a backend shows of one shard of an array. Only the device is required.
struct ShardReport {
  DeviceId device{};
  std::optional<Dims> start;  // of its tile in the array
  std::optional<Description> description;
  std::optional<Bytes> bytes;  // for read: its own values, in row-major order
};

enum class Status : std::uint8_t {
  ok,
  refused,        // invalid or unsupported; or the failure that Op::fail asked for
  out_of_memory,  // a refusal too
  broken,         // the backend has caught itself in a fault, and cannot go on
};

struct Outcome {
  Status status = Status::ok;
  std::string message;  // why, if not ok
  // For describe, and for every op that makes an array or a descriptor.
  std::optional<Description> description;
  Bytes bytes;  // for read and raw
  // For usage: the byte sizes of the buffers' storage, summed for each space in which it was
  // allocated. Empty if the backend cannot tell.
  std::vector<std::uint64_t> usage;
  // Each host array, wrap and descriptor whose release has run since the last outcome, once for
  // each time that it ran.
  std::vector<Name> released;
  // For a donation: the source's name is still alive. Only without Feature::consume.
  bool source_kept = false;
  // The spelling that was used, if the backend lists any for the op.
  std::string via{};
  // For a sharded array that is made, described or read: all its shards, in any order, or none.
  // Of `description`, only the type and the extents then count.
  std::vector<ShardReport> shards{};
  // For the end of a group: the results to which the compiler gave another layout than described.
  std::vector<Name> relaid{};

  bool ok() const { return status == Status::ok; }
  static Outcome refusal(std::string why) { return {Status::refused, std::move(why)}; }
};

// What a report should say of a backend beyond its name.
struct Remarks {
  std::vector<std::string> lines;           // its version, its hardware, how spaces map onto it
  std::vector<std::string> emulated_rules;  // ids of rules that this hardware cannot really test
  std::string version{};                    // of the library under test, such as "2.4.6"
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual const Topology& topology() const = 0;
  virtual const Capabilities& capabilities() const = 0;
  virtual Remarks remarks() const { return {}; }

  virtual Outcome apply(const Op& op) = 0;

  // Finishes pending work and forgets every name. `schedule` seeds whatever the backend varies
  // from one program to the next, such as the order of queued work or the thresholds of its fast
  // paths; 0 asks for its ordinary settings. The same schedule and ops give the same outcomes.
  // An exception from it is a finding.
  virtual void reset(std::uint64_t schedule) = 0;
  // Called once, just before the backend is destroyed. An exception from it is a finding, so this
  // is the place to report a leak.
  virtual void before_exit() {}
};

// Makes a backend over a topology; one that reports its own ignores the argument. Throws
// Unavailable.
using BackendFactory = std::function<std::unique_ptr<Backend>(const Topology&)>;

}  // namespace memspace
