#include "model/hlo/groups.h"

#include <numeric>

#include "model/hlo/attributes.h"
#include "model/hlo/operation.h"

namespace memspace::hlo {
namespace {

using layout::Cursor;

std::int64_t device_count(const Cursor& cursor, std::size_t start, const Dims& extents) {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) {
    if (extent < 1 || extent > max_devices / count) {
      cursor.fail(start, "this is no number of devices; keep it from 1 to {}", max_devices);
    }
    count *= extent;
  }
  return count;
}

std::int64_t header_count(const Module& module, std::string_view key, std::int64_t others) {
  auto cursor = find_attribute(module, key);
  if (!cursor) return 1;
  const std::size_t start = cursor->position();
  return device_count(*cursor, start, {cursor->number("a number of devices"), others}) / others;
}

Dims first_numbers(std::int64_t count) {
  Dims numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// One axis of a walk over a list.
struct Stride {
  std::int64_t extent, step;
};

// Every position that the axes reach, the last axis going fastest.
Dims positions_along(const std::vector<Stride>& axes) {
  Dims positions{0};
  for (const auto& [extent, step] : axes) {
    if (extent == 1) continue;
    Dims longer;
    for (const std::int64_t position : positions) {
      for (std::int64_t i = 0; i < extent; ++i) longer.push_back(position + i * step);
    }
    positions = std::move(longer);
  }
  return positions;
}

// `[2,4]T(1,0)`: the numbers from 0, in that shape, transposed.
Dims read_iota(Cursor& cursor) {
  const std::size_t start = cursor.position();
  const Dims extents = read_numbers(cursor, "[]");
  std::int64_t step = device_count(cursor, start, extents);
  Dims order = first_numbers(std::ssize(extents));
  if (cursor.accept('T')) {
    const Dims given = read_numbers(cursor, "()");
    Dims sorted = given;
    std::ranges::sort(sorted);
    if (sorted != order) cursor.fail(start, "T(..) is no order of these axes; name each one once");
    order = given;
  }
  std::vector<Stride> axes, transposed;
  for (const std::int64_t extent : extents) axes.push_back({extent, step /= extent});
  for (const std::int64_t axis : order) transposed.push_back(axes[static_cast<std::size_t>(axis)]);
  return positions_along(transposed);
}

// `[2,4]<=[8]`: two groups of four.
Groups read_iota_groups(Cursor& cursor) {
  const std::size_t start = cursor.position();
  const Dims extents = read_numbers(cursor, "[]");
  if (!cursor.accept("<=")) cursor.fail_expecting("'<=' and the devices");
  const Dims ids = read_iota(cursor);
  if (extents.size() != 2 || device_count(cursor, start, extents) != std::ssize(ids)) {
    cursor.fail(start, "these groups do not hold the {} devices; write [groups,size]", ids.size());
  }
  Groups groups;
  for (auto id = ids.begin(); id != ids.end(); id += extents[1])
    groups.emplace_back(id, id + extents[1]);
  return groups;
}

std::string_view read_axis_name(Cursor& cursor) {
  const bool quoted = cursor.accept('\'');
  const std::size_t start = cursor.position();
  if (!quoted) return cursor.word(name_marks);
  while (!cursor.at_end() && cursor.peek() != '\'') cursor.move_to(cursor.position() + 1);
  const std::string_view name = cursor.since(start);
  cursor.expect('\'', "a closing quote");
  return name;
}

// The mesh's devices: those of `, device_ids=(..)`, or else the first `count`.
Dims read_mesh_devices(Cursor& cursor, std::int64_t count) {
  if (!cursor.accept(',')) return first_numbers(count);
  if (!cursor.accept("device_ids=")) cursor.fail_expecting("device_ids=, or the axes in braces");
  const std::size_t start = cursor.position();
  Dims ids;
  read_list(cursor, "()", [&] {
    if (cursor.peek() == '[') {
      ids = read_iota(cursor);
    } else {
      ids.push_back(cursor.number("a device"));
    }
  });
  if (std::ssize(ids) != count) cursor.fail(start, "the mesh has {} devices; list each", count);
  return ids;
}

// `mesh['x'=2,'y'=4] {'y'}`: a group along the axes in braces. `'y':(2)2` is a factor of an axis,
// given by the product of the factors before it and its own size.
Groups read_mesh_groups(Cursor& cursor) {
  const std::size_t start = cursor.position();
  std::vector<std::string_view> names;
  Dims extents;
  read_list(cursor, "[]", [&] {
    names.push_back(read_axis_name(cursor));
    cursor.expect('=', "'=' and the size of the axis");
    extents.push_back(cursor.number("the size of the axis"));
  });
  const Dims ids = read_mesh_devices(cursor, device_count(cursor, start, extents));
  std::vector<Stride> along;
  Dims sizes;
  read_list(cursor, "{}", [&] {
    const std::size_t at = cursor.position();
    const auto axis = std::ranges::find(names, read_axis_name(cursor)) - names.begin();
    if (axis == std::ssize(names))
      cursor.fail(at, "the mesh has no such axis; name one of its own");
    Dims factors{1, extents.begin()[axis]};
    if (cursor.accept(":(")) {
      factors[0] = cursor.number("a number");
      cursor.expect(')', "')'");
      factors[1] = cursor.number("a number");
    }
    const std::int64_t covered = device_count(cursor, at, factors);
    if (extents.begin()[axis] % covered != 0)
      cursor.fail(at, "this does not divide its axis; correct it");
    along.push_back(
        {factors[1],
         device_count(cursor, at, Dims(extents.begin() + axis, extents.end())) / covered});
    sizes.push_back(factors[1]);
  });
  device_count(cursor, start, sizes);
  const Dims offsets = positions_along(along);
  Groups groups;
  std::vector<bool> taken(ids.size());
  for (std::size_t first = 0; first < ids.size(); ++first) {
    if (taken[first]) continue;
    groups.emplace_back();
    for (const std::int64_t offset : offsets) {
      const std::size_t place = first + static_cast<std::size_t>(offset);
      if (place >= ids.size() || taken[place])
        cursor.fail(start, "the axes overlap; name each once");
      taken[place] = true;
      groups.back().push_back(ids[place]);
    }
  }
  return groups;
}

Groups read_groups(Cursor& cursor) {
  if (cursor.peek() == '[') return read_iota_groups(cursor);
  if (cursor.accept("mesh")) return read_mesh_groups(cursor);
  if (cursor.peek() != '{') cursor.fail_expecting("groups of devices, such as {{0,1},{2,3}}");
  Groups groups;
  read_list(cursor, "{}", [&] { groups.push_back(read_numbers(cursor, "{}")); });
  std::erase(groups, Dims{});
  return groups;
}

// What the numbers in an instruction's groups stand for.
enum class Numbering : std::uint8_t { devices, replicas, partitions, whole_replicas };

Numbering numbering_of(const Module& module, const Instruction& collective) {
  if (!find_attribute(module, collective, "channel_id")) return Numbering::replicas;
  auto global = find_attribute(module, collective, "use_global_device_ids");
  if (global && read_flag(*global)) return Numbering::devices;
  const std::string_view opcode = Operation{collective}.opcode;
  const bool spans = opcode == "all-reduce" || opcode == "all-gather" || opcode == "reduce-scatter";
  return spans ? Numbering::whole_replicas : Numbering::partitions;
}

}  // namespace

DeviceGroups::DeviceGroups(const Module& module)
    : replicas_{header_count(module, "replica_count", 1)},
      partitions_{header_count(module, "num_partitions", replicas_)},
      devices_{replicas_ * partitions_} {}

const Groups& DeviceGroups::read(const Module& module, const Instruction& collective) {
  const bool pairs = collective.opcode.starts_with("collective-permute");
  const Numbering numbering = numbering_of(module, collective);
  // Each number is `step` devices on, and stands for `width` of them. Each group has `copies`.
  const bool by_replica =
      numbering == Numbering::replicas || numbering == Numbering::whole_replicas;
  const std::int64_t step = by_replica ? partitions_ : 1;
  const std::int64_t width = numbering == Numbering::whole_replicas ? partitions_ : 1;
  const Stride copies = numbering == Numbering::replicas     ? Stride{partitions_, 1}
                        : numbering == Numbering::partitions ? Stride{replicas_, partitions_}
                                                             : Stride{1, 0};
  const std::int64_t stated = replicas_ * partitions_;
  const std::int64_t numbers = stated / width / copies.extent;

  Groups written;
  if (auto cursor =
          find_attribute(module, collective, pairs ? "source_target_pairs" : "replica_groups")) {
    const std::size_t start = cursor->position();
    written = read_groups(*cursor);
    // A module written by hand often has no counts in its header.
    const std::int64_t limit = stated > 1 ? numbers : max_devices;
    std::set<std::int64_t> seen;
    for (const Dims& group : written) {
      if (pairs && group.size() != 2)
        cursor->fail(start, "these are not pairs; write {{source,target}}");
      for (const std::int64_t id : group) {
        if (id >= limit)
          cursor->fail(start, "{} is too high for this module's devices; keep it below {}", id,
                       limit);
        if (!pairs && !seen.insert(id).second)
          cursor->fail(start, "{} is here twice; name it once", id);
      }
    }
  }
  if (written.empty() && !pairs && stated > 1) written.push_back(first_numbers(numbers));

  Groups groups;
  for (const Dims& group : written) {
    for (std::int64_t copy = 0; copy < copies.extent; ++copy) {
      Dims& members = groups.emplace_back();
      for (const std::int64_t id : group) {
        for (std::int64_t i = 0; i < width; ++i)
          members.push_back(id * step + copy * copies.step + i);
      }
      devices_ = std::max(devices_, std::ranges::max(members) + 1);
    }
  }
  return *known_.insert(std::move(groups)).first;
}

}  // namespace memspace::hlo
