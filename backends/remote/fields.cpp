#include "backends/remote/fields.h"

#include <fmt/core.h>
#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <utility>

#include "backends/remote/wire.h"
#include "topology/support/own_error.h"
#include "topology/support/words.h"

namespace memspace::remote {
namespace {

template <typename Integer>
void move_integer(Json& json, Integer& value, bool reading) {
  if (!reading) {
    json = value;
    return;
  }
  const bool fits = json.is_number_unsigned()
                        ? std::in_range<Integer>(json.get<std::uint64_t>())
                        : json.is_number_integer() && std::in_range<Integer>(json.get<long>());
  if (!fits) {
    using Limits = std::numeric_limits<Integer>;
    throw InputError{
        fmt::format("must be a whole number from {} to {}", Limits::min(), Limits::max())};
  }
  value = json.get<Integer>();
}

void check_nesting(const Json& json, int depth) {
  if (depth > max_nesting) {
    throw InputError{fmt::format("it nests more than {} deep; flatten it", max_nesting)};
  }
  for (const Json& item : json) {
    if (item.is_structured()) check_nesting(item, depth + 1);
  }
}

}  // namespace

Json parse_object(std::string_view text) {
  Json json;
  try {
    json = Json::parse(text);
  } catch (const Json::exception& error) {
    // The library's message starts with its own code, and ends with all that it has read.
    std::string_view why = error.what();
    why.remove_prefix(why.find("] ") + 2);
    throw InputError{fmt::format("it is not JSON ({})", why.substr(0, why.find("; last read")))};
  }
  if (!json.is_object()) throw InputError{"it is not a JSON object"};
  check_nesting(json, 1);
  return json;
}

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void validate(Shape& shape) {
  if (std::ranges::any_of(shape.dims, [](std::int64_t extent) { return extent < 0; })) {
    throw InputError{"\"dims\" cannot be negative"};
  }
  Layout& layout = shape.layout;
  if (!layout.strides.empty()) {
    if (layout.strides.size() != shape.rank() ||
        layout != Layout{.color = layout.color, .strides = layout.strides}) {
      throw InputError{"\"strides\" needs one step for each axis, and no order or tiles beside it"};
    }
  } else if (layout != Layout{}) {
    layout = parse_layout(to_string(layout, shape.rank()), shape.rank());
  }
}

void stop_on_adapter_error(Fields& reply) {
  std::optional<std::string> traceback;
  reply.optional("adapter_error", traceback);
  if (!traceback) return;
  throw OwnError{"the adapter failed, which says nothing of the runtime behind it:\n" + *traceback};
}

Fields::Fields(Json& object, Direction direction, const Topology* topology)
    : object_{object}, direction_{direction}, topology_{topology} {
  if (!reading()) object_ = Json::object();
  if (!object_.is_object()) throw InputError{"must be an object"};
}

void Fields::shape(Shape& shape) {
  required("type", shape.type);
  required("dims", shape.dims);
  Dims& order = shape.layout.minor_to_major;
  if (std::is_sorted(order.rbegin(), order.rend())) order.clear();
  optional("layout", shape.layout);
  if (reading()) validate(shape);
}

void Fields::finish() const {
  if (!reading()) return;
  for (const auto& [key, value] : object_.get_ref<const Json::object_t&>()) {
    if (std::ranges::find(known_, key) != known_.end()) continue;
    throw InputError{fmt::format("the key \"{}\" is unknown here; {}", key,
                                 suggest(key, {known_.begin(), known_.end()}))};
  }
}

void Fields::missing(const char* key) { throw InputError{fmt::format("\"{}\" is missing", key)}; }

void Fields::wrong(const char* key, const InputError& error) {
  throw InputError{fmt::format("\"{}\": {}", key, error.what())};
}

void Fields::move(Json& json, Json& value) {
  if (reading()) {
    value = json;
  } else {
    json = value;
  }
}

void Fields::move(Json& json, bool& value) {
  if (!reading()) json = value;
  if (!json.is_boolean()) throw InputError{"must be true or false"};
  value = json.get<bool>();
}

void Fields::move(Json& json, double& value) {
  if (!reading()) json = value;
  if (!json.is_number()) throw InputError{"must be a number"};
  value = json.get<double>();
}

void Fields::move(Json& json, std::string& value) {
  if (!reading()) json = value;
  if (!json.is_string()) throw InputError{"must be a string"};
  if (reading()) value = json.get<std::string>();
}

void Fields::move(Json& json, std::int64_t& value) { move_integer(json, value, reading()); }
void Fields::move(Json& json, std::uint64_t& value) { move_integer(json, value, reading()); }
void Fields::move(Json& json, std::uint32_t& value) { move_integer(json, value, reading()); }
void Fields::move(Json& json, int& value) { move_integer(json, value, reading()); }

void Fields::move(Json& json, Name& value) {
  auto number = static_cast<std::uint32_t>(value);
  move(json, number);
  value = Name{number};
}

std::size_t Fields::move_word(Json& json, std::size_t index, std::size_t count,
                              const std::function<std::string_view(std::size_t)>& word) {
  if (!reading()) {
    json = word(index);
    return index;
  }
  std::string text;
  move(json, text);
  for (std::size_t i = 0; i < count; ++i) {
    if (word(i) == text) return i;
  }
  std::vector<std::string> known;
  for (std::size_t i = 0; i < count; ++i) known.emplace_back(word(i));
  throw InputError{fmt::format("'{}' is unknown; {}", text, suggest(text, known))};
}

template <typename Enum>
void Fields::move_enum(Json& json, Enum& value, std::size_t count) {
  const auto word = [](std::size_t i) { return to_string(static_cast<Enum>(i)); };
  value = static_cast<Enum>(move_word(json, index_of(value), count, word));
}

void Fields::move(Json& json, Type& value) { move_enum(json, value, type_count); }
void Fields::move(Json& json, Mode& value) { move_enum(json, value, index_of(Mode::donate) + 1); }
void Fields::move(Json& json, OpKind& value) { move_enum(json, value, op_kind_count); }
void Fields::move(Json& json, op::ComplexPart& value) { move_enum(json, value, 2); }
void Fields::move(Json& json, op::Lazy& value) { move_enum(json, value, 2); }

void Fields::move(Json& json, HostUntil& value) {
  const auto word = [](std::size_t i) { return i == 0 ? "return" : "done"; };
  value = static_cast<HostUntil>(move_word(json, index_of(value), 2, word));
}

void Fields::move(Json& json, SpaceId& value) {
  const auto& spaces = topology_->spaces();
  const auto word = [&](std::size_t i) -> std::string_view { return spaces.at(i).name; };
  value = static_cast<SpaceId>(move_word(json, index_of(value), spaces.size(), word));
}

void Fields::move(Json& json, DeviceId& value) {
  const auto& devices = topology_->devices();
  const auto word = [&](std::size_t i) -> std::string_view { return devices.at(i).name; };
  value = static_cast<DeviceId>(move_word(json, index_of(value), devices.size(), word));
}

void Fields::move(Json& json, Bytes& value) {
  if (!reading()) {
    std::string text(2 * value.size(), '0');
    const auto* first = reinterpret_cast<const unsigned char*>(value.data());
    boost::algorithm::hex_lower(first, first + value.size(), text.begin());
    json = std::move(text);
    return;
  }
  const char* const cure = "must be a string of two hexadecimal digits a byte";
  if (!json.is_string()) throw InputError{cure};
  const auto& text = json.get_ref<const std::string&>();
  value.resize(text.size() / 2);
  try {
    boost::algorithm::unhex(text, reinterpret_cast<unsigned char*>(value.data()));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw InputError{cure};
  }
}

void Fields::move(Json& json, Layout& value) {
  if (reading()) value = {};
  Fields fields{json, direction_, topology_};
  fields.optional("minor_to_major", value.minor_to_major);
  fields.optional("strides", value.strides);
  fields.optional("tiles", value.tiles);
  fields.optional("tail_alignment", value.tail_alignment, std::int64_t{1});
  fields.optional("element_bits", value.element_bits);
  fields.optional("color", value.color);
  fields.finish();
}

void Fields::move(Json& json, SpaceKind& value) {
  move_enum(json, value, index_of(SpaceKind::managed) + 1);
}

// The spaces follow from the rest, and spare a backend the search.
void Fields::move(Json& json, Sharding& value) {
  Fields fields{json, direction_, topology_};
  std::vector<SpaceId> spaces;
  for (const DeviceId device : value.devices)
    spaces.push_back(space_of(device, value.kind, *topology_).value_or(SpaceId{}));
  fields.required("tiles", value.tiles);
  fields.required("devices", value.devices);
  fields.required("kind", value.kind);
  fields.optional("spaces", spaces);
  fields.finish();
}

void Fields::move(Json& json, Window& value) {
  Fields fields{json, direction_, topology_};
  fields.required("start", value.start);
  fields.required("size", value.size);
  fields.finish();
}

}  // namespace memspace::remote
