#include "model/text/scope.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <array>
#include <utility>

#include "topology/support/lists.h"
#include "topology/support/words.h"

namespace memspace::text {

Name Scope::bind(const std::string& word, Binding binding) {
  if (word.empty() || word.find(',') != std::string::npos) {
    throw InputError{"one name must come before '='; write x = ..."};
  }
  binding.name = static_cast<Name>(program_.labels.size());
  program_.labels.push_back(word);
  return bindings_.insert_or_assign(word, std::move(binding)).first->second.name;
}

void Scope::set_dims(Name name, const Dims& dims) {
  Binding& binding = bindings_.at(program_.labels[index_of(name)]);
  binding.resized |= std::exchange(binding.dims, dims) != dims;
}

const Binding& Scope::find(const std::string& word) const {
  const auto found = bindings_.find(word);
  if (found != bindings_.end()) return found->second;
  throw InputError{fmt::format(
      "nothing is named '{}' yet; {}", word,
      program_.labels.empty() ? "make it on an earlier line" : suggest(word, program_.labels))};
}

const Binding& Scope::find(const std::string& word, Binding::Kind kind) const {
  constexpr std::array kinds{"an array", "a descriptor", "a queue", "an event"};
  const Binding& binding = find(word);
  if (binding.kind == kind) return binding;
  throw InputError{fmt::format("'{}' is {}; name {} here", word, kinds[index_of(binding.kind)],
                               kinds[index_of(kind)])};
}

Place Scope::place(const std::string& word) const {
  if (const auto space = topology().find_space(word)) return *space;
  if (const auto device = topology().find_device(word)) return *device;
  std::vector<std::string> known = transformed(topology().spaces(), &Space::name);
  for (const Device& device : topology().devices()) known.push_back(device.name);
  throw InputError{fmt::format("topology '{}' has no space or device '{}'; {}", topology().name(),
                               word, suggest(word, known))};
}

SpaceId Scope::space(const std::string& word) const { return space_of(place(word), topology()); }

SpaceId Scope::host_space(const std::string& word) const {
  const auto& spaces = topology().spaces();
  const auto pinned = std::ranges::find(spaces, SpaceKind::pinned_host, &Space::kind);
  if (word == "pinned" && !topology().find_space(word) && pinned != spaces.end()) {
    return static_cast<SpaceId>(pinned - spaces.begin());
  }
  const SpaceId id = space(word);
  if (id == topology().host_space() || is_host(topology().space(id).kind)) return id;
  throw InputError{fmt::format("'{}' is no host space; make the array in '{}', then put it there",
                               word, topology().space(topology().host_space()).name)};
}

DeviceId Scope::device(const std::string& word) const {
  if (const auto device = topology().find_device(word)) return *device;
  throw InputError{fmt::format("topology '{}' has no device '{}'; {}", topology().name(), word,
                               suggest(word, transformed(topology().devices(), &Device::name)))};
}

}  // namespace memspace::text
