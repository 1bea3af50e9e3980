// What the words of a program stand for: its own names, and the topology's.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "model/program.h"

namespace memspace::text {

// What can be known of a name without running the program.
struct Binding {
  enum class Kind : std::uint8_t { array, descriptor, queue, event };
  Kind kind = Kind::array;
  Type type{};
  Dims dims;  // -1 where a mask decides
  Name name{};
  bool resized = false;  // unless that was refused, which only a run shows
  std::shared_ptr<const Sharding> sharding{};
};

// Every error is an InputError without a file or line.
class Scope {
 public:
  explicit Scope(Program& program) : program_{program} {}

  // A word that is bound again names the new thing from then on.
  Name bind(const std::string& word, Binding binding);
  // What a name stands for has other extents from now on.
  void set_dims(Name name, const Dims& dims);
  const Binding& find(const std::string& word) const;
  const Binding& find(const std::string& word, Binding::Kind kind) const;

  Place place(const std::string& word) const;
  SpaceId space(const std::string& word) const;
  // A space, or `pinned` for the first pinned_host one.
  SpaceId host_space(const std::string& word) const;
  DeviceId device(const std::string& word) const;
  const Topology& topology() const { return program_.topology; }

 private:
  Program& program_;
  std::unordered_map<std::string, Binding> bindings_;
};

}  // namespace memspace::text
