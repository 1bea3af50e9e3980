#include "tools/cli/layout_shardings.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>

#include "model/layout/sharding.h"
#include "tools/cli/arguments.h"

namespace memspace::cli {
namespace {

Sharding sharding_given(const std::string& text, const Shape& shape,
                        const ShardingArguments& arguments) {
  const std::uint64_t count =
      arguments.devices ? within("--devices", *arguments.devices, Sharding::max_devices) : 0;
  layout::Numbering numbering{count};
  if (arguments.devices) numbering.devices.resize(count);
  Sharding sharding = layout::parse_sharding(text, shape.rank(), numbering);
  if (!sharding.devices.empty()) return sharding;
  throw InputError{"{replicated} does not say over how many devices; add --devices N"};
}

std::string held_by(DeviceId device, const Sharding& sharding, const Dims& dims) {
  const auto found = std::ranges::find(sharding.devices, device);
  if (found == sharding.devices.end()) return "no shard";
  return layout::window_text(layout::window_of(sharding, dims, found - sharding.devices.begin()));
}

}  // namespace

Dims shard_dims(const Shape& shape, const ShardingArguments& arguments) {
  if (arguments.sharding.empty()) return shape.dims;
  return layout::window_of(sharding_given(arguments.sharding, shape, arguments), shape.dims, 0)
      .size;
}

std::string show_sharding(const Shape& shape, const ShardingArguments& arguments,
                          nlohmann::ordered_json& answer) {
  const Sharding sharding = sharding_given(arguments.sharding, shape, arguments);
  const std::string written = layout::sharding_text(
      sharding, shape.rank(), layout::Numbering{arguments.devices.value_or(0)});
  answer["sharding"] = written;
  const auto list = [](const Dims& dims) { return std::vector(dims.begin(), dims.end()); };
  const auto shape_of = [&](const Window& window) {
    return Shape{shape.type, window.size, shape.layout};
  };
  for (std::size_t i = 0; i < sharding.devices.size(); ++i) {
    const Window window = layout::window_of(sharding, shape.dims, i);
    answer["shards"].push_back({{"device", index_of(sharding.devices[i])},
                                {"start", list(window.start)},
                                {"size", list(window.size)},
                                {"bytes", byte_size(shape_of(window))}});
  }
  const std::string picture = layout::sharding_picture(sharding, shape.dims);
  answer["picture"] = picture;
  const Shape largest = shape_of(layout::window_of(sharding, shape.dims, 0));
  return fmt::format(
      "shape     {}\nsharding  {}\nshards    {}, of {}{}, {} bytes\nreplicas  {}\n\n{}",
      to_string(shape), written, sharding.devices.size(),
      layout::is_even(sharding, shape.dims) ? "" : "up to ", to_string(largest), byte_size(largest),
      layout::replica_count(sharding), picture);
}

std::optional<std::string> why_shardings_differ(const Shape& shape,
                                                const ShardingArguments& arguments) {
  if (arguments.sharding.empty() != arguments.other.empty())
    throw InputError{"a comparison needs both --sharding and --other-sharding; give the other"};
  if (arguments.sharding.empty()) return std::nullopt;
  const Sharding a = sharding_given(arguments.sharding, shape, arguments);
  const Sharding b = sharding_given(arguments.other, shape, arguments);
  const auto device = layout::first_difference(a, b, shape.dims);
  if (!device) return std::nullopt;
  return fmt::format("device {} holds {} and {}", index_of(*device),
                     held_by(*device, a, shape.dims), held_by(*device, b, shape.dims));
}

}  // namespace memspace::cli
