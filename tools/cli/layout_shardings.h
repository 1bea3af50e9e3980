// What `layout show` and `layout equal` say of shardings.
#pragma once

#include <memspace/shape.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace memspace::cli {

struct ShardingArguments {
  std::string sharding, other;
  std::optional<std::uint64_t> devices;
};

// Those of its largest shard, or without a sharding its own.
Dims shard_dims(const Shape& shape, const ShardingArguments& arguments);
// Adds its keys to the answer, and returns its text.
std::string show_sharding(const Shape& shape, const ShardingArguments& arguments,
                          nlohmann::ordered_json& answer);
// Nothing if each device holds the same elements under both.
std::optional<std::string> why_shardings_differ(const Shape& shape,
                                                const ShardingArguments& arguments);

}  // namespace memspace::cli
