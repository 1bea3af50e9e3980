#include "model/layout/sharding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "model/layout/cursor.h"
#include "model/offsets.h"
#include "topology/support/lists.h"

namespace memspace::layout {
namespace {

using Numbers = std::vector<std::int64_t>;

// The numbers from 0 in an array of those extents, transposed, in row-major order.
Numbers transposed_iota(const Dims& extents, const Dims& axes) {
  const Dims steps = strides_of({Type::u8, extents});
  Dims moved_extents, moved_steps;
  for (const std::int64_t axis : axes) {
    moved_extents.push_back(extents[axis]);
    moved_steps.push_back(steps[axis]);
  }
  Numbers numbers;
  Dims index(axes.size(), 0);
  do {
    numbers.push_back(
        std::inner_product(index.begin(), index.end(), moved_steps.begin(), std::int64_t{0}));
  } while (next_index(index, moved_extents));
  return numbers;
}

// The inverse: `<=[2,4]T(1,0)`, if the numbers have such a form.
std::optional<std::string> iota_text(const Numbers& numbers) {
  Dims extents, steps;  // from the last axis
  for (std::size_t stride = 1; stride < numbers.size(); stride *= extents.back()) {
    std::int64_t extent = 1;
    while (stride * extent < numbers.size() && numbers[stride * extent] == extent * numbers[stride])
      ++extent;
    if (extent == 1) return std::nullopt;
    extents.push_back(extent);
    steps.push_back(numbers[stride]);
  }
  Dims reshaped(extents.size()), axes;
  for (std::size_t i = extents.size(); i-- > 0;) {
    axes.push_back(std::ranges::count_if(steps, [&](auto step) { return step > steps[i]; }));
    reshaped[axes.back()] = extents[i];
  }
  if (std::cmp_not_equal(element_count(reshaped), numbers.size()) ||
      transposed_iota(reshaped, axes) != numbers) {
    return std::nullopt;
  }
  const std::string text = fmt::format("<=[{}]", fmt::join(reshaped, ","));
  return axes.size() == 1 ? text : fmt::format("{}T({})", text, fmt::join(axes, ","));
}

class ShardingParser {
 public:
  ShardingParser(std::string_view text, std::size_t rank, const Numbering& numbering)
      : cursor_{text}, rank_{rank}, numbering_{numbering} {}

  Sharding parse() {
    if (accept("sharding")) cursor_.expect('=', "'='");
    cursor_.expect('{', "a sharding, such as {devices=[2,1]0,1} or {replicated}");
    const std::size_t start = cursor_.position();
    if (accept("replicated")) {
      for (std::size_t i = 0; i < numbering_.usual_count; ++i) add_device(start, i);
    } else if (accept("maximal")) {
      if (!accept("device") || !cursor_.accept('=')) cursor_.fail_expecting("'device='");
      read_device();
    } else if (accept("devices")) {
      cursor_.expect('=', "'='");
      read_tiles();
    } else if (accept("manual") || accept("unknown") || accept("unreduced")) {
      cursor_.fail(start, "this sharding does not say who holds what; give its tiles and devices");
    } else if (cursor_.peek() == '{') {
      cursor_.fail(start, "this is the sharding of a tuple; give that of one array");
    } else {
      cursor_.fail_expecting("'devices=', 'replicated' or 'maximal device='");
    }
    if (accept("metadata") && cursor_.accept('=')) cursor_.skip_group();
    cursor_.expect('}', "'}'");
    if (!cursor_.at_end()) cursor_.fail_expecting("nothing after the sharding");
    return std::move(sharding_);
  }

 private:
  // A program's line has lost the blanks inside its brackets, so another word may follow at once.
  bool accept(std::string_view keyword) {
    const std::size_t start = cursor_.position();
    const bool found = same_word(cursor_.word("_").substr(0, keyword.size()), keyword);
    cursor_.move_to(found ? start + keyword.size() : start);
    return found;
  }

  Dims read_extents() {
    Dims extents;
    cursor_.expect('[', "'['");
    std::size_t count = 1;
    do {
      const std::size_t at = cursor_.position();
      const std::size_t extent = extents.emplace_back(cursor_.number("a number of tiles"));
      if (extent == 0) cursor_.fail(at, "an axis cannot have 0 tiles; write 1 to leave it whole");
      count *= std::min(extent, Sharding::max_devices + 1);
      cursor_.check_limit(at, count, Sharding::max_devices, "the sharding has too many devices");
    } while (cursor_.accept(','));
    cursor_.expect(']', "',' or ']'");
    return extents;
  }

  void add_device(std::size_t at, std::size_t number) {
    if (number >= numbering_.devices.size()) {
      cursor_.fail(at, "there is no device {}; use numbers from 0 to {}, or more devices", number,
                   numbering_.devices.size() - 1);
    }
    cursor_.check_limit(at, sharding_.devices.size() + 1, Sharding::max_devices,
                        "the sharding has too many devices");
    seen_.resize(numbering_.devices.size());
    if (seen_[number]) cursor_.fail(at, "device {} comes twice; give each device one tile", number);
    seen_[number] = true;
    sharding_.devices.push_back(numbering_.devices[number]);
  }

  void read_device() {
    const std::size_t at = cursor_.position();
    add_device(at, cursor_.number("a device's number"));
  }

  void read_iota() {
    const std::size_t at = cursor_.position();
    const Dims extents = read_extents();
    Dims in_order(extents.size()), axes;
    std::iota(in_order.begin(), in_order.end(), 0);
    if (const std::size_t transpose = cursor_.position(); accept("t")) {
      cursor_.expect('(', "'('");
      do axes.push_back(cursor_.number("an axis"));
      while (cursor_.accept(','));
      cursor_.expect(')', "',' or ')'");
      if (!std::ranges::is_permutation(axes, in_order))
        cursor_.fail(transpose, "T needs each number from 0 to {} once", extents.size() - 1);
    }
    for (const std::int64_t number : transposed_iota(extents, axes.empty() ? in_order : axes))
      add_device(at, number);
  }

  // How many axes of the assignment stand for replicas.
  std::size_t read_replica_axes() {
    if (accept("last_tile_dim_replicate")) return 1;
    if (!accept("last_tile_dims")) return 0;
    if (!cursor_.accept('=') || !cursor_.accept('{')) cursor_.fail_expecting("'={'");
    std::size_t count = 0;
    do {
      if (!accept("replicated"))
        cursor_.fail_expecting("'replicated'; no other subgroup says who holds what");
      ++count;
    } while (cursor_.accept(','));
    cursor_.expect('}', "',' or '}'");
    return count;
  }

  void read_tiles() {
    const std::size_t at = cursor_.position();
    Dims tiles = read_extents();
    const std::size_t list = cursor_.position();
    if (cursor_.accept("<=")) {
      read_iota();
    } else {
      do read_device();
      while (cursor_.accept(','));
    }
    if (std::cmp_not_equal(sharding_.devices.size(), element_count(tiles))) {
      cursor_.fail(list, "[{}] needs {} devices, and {} are given; change the one or the other",
                   fmt::join(tiles, ","), element_count(tiles), sharding_.devices.size());
    }
    const std::size_t replica_axes = read_replica_axes();
    if (tiles.size() != rank_ + replica_axes) {
      cursor_.fail(at, "the array has rank {}, so this list needs {} numbers, not {}; {}", rank_,
                   rank_ + replica_axes, tiles.size(),
                   tiles.size() < rank_ + replica_axes ? "write 1 for an axis that is not split"
                   : tiles.size() == rank_ + 1
                       ? "add last_tile_dim_replicate if the last counts replicas"
                       : "give one for each axis");
    }
    tiles.resize(rank_);
    if (element_count(tiles) > 1) sharding_.tiles = tiles;
  }

  Cursor cursor_;
  std::size_t rank_;
  const Numbering& numbering_;
  Sharding sharding_;
  std::vector<bool> seen_;
};

}  // namespace

Numbering::Numbering(const Topology& topology) {
  for (std::size_t i = 0; i < topology.devices().size(); ++i)
    devices.push_back(static_cast<DeviceId>(i));
  const auto cpus = std::stable_partition(devices.begin(), devices.end(), [&](DeviceId id) {
    return topology.device(id).kind != "cpu";
  });
  usual_count = cpus == devices.begin() ? devices.size() : cpus - devices.begin();
}

Numbering::Numbering(std::size_t replicated_over) : usual_count{replicated_over} {
  for (std::size_t i = 0; i < Sharding::max_devices; ++i)
    devices.push_back(static_cast<DeviceId>(i));
}

Sharding parse_sharding(std::string_view text, std::size_t rank, const Numbering& numbering) {
  return ShardingParser{text, rank, numbering}.parse();
}

std::string sharding_text(const Sharding& sharding, std::size_t rank, const Numbering& numbering) {
  constexpr std::size_t most_listed = 4;
  Numbers number_of(numbering.devices.size());
  for (std::size_t i = 0; i < number_of.size(); ++i)
    number_of[index_of(numbering.devices[i])] = static_cast<std::int64_t>(i);
  const Numbers numbers =
      transformed(sharding.devices, [&](DeviceId id) { return number_of.at(index_of(id)); });
  if (numbers.size() == 1) return fmt::format("{{maximal device={}}}", numbers.front());
  const std::size_t replicas = replica_count(sharding);
  if (replicas == numbers.size() && replicas == numbering.usual_count &&
      std::ranges::is_sorted(numbers) && std::cmp_less(numbers.back(), replicas)) {
    return "{replicated}";
  }
  Dims tiles = sharding.tiles.empty() ? Dims(rank, 1) : sharding.tiles;
  if (replicas > 1) tiles.push_back(static_cast<std::int64_t>(replicas));
  const auto iota = numbers.size() > most_listed ? iota_text(numbers) : std::nullopt;
  return fmt::format("{{devices=[{}]{}{}}}", fmt::join(tiles, ","),
                     iota ? *iota : fmt::to_string(fmt::join(numbers, ",")),
                     replicas > 1 ? " last_tile_dim_replicate" : "");
}

std::size_t replica_count(const Sharding& sharding) {
  return sharding.devices.size() / element_count(sharding.tiles);
}

Window window_of(const Sharding& sharding, const Dims& dims, std::size_t place) {
  Window window{Dims(dims.size(), 0), dims};
  auto tile = static_cast<std::int64_t>(place / replica_count(sharding));
  for (std::size_t axis = std::min(sharding.tiles.size(), dims.size()); axis-- > 0;) {
    const std::int64_t tiles = sharding.tiles[axis], extent = dims[axis];
    const std::int64_t each = extent / tiles + (extent % tiles > 0 ? 1 : 0);
    window.start[axis] =
        static_cast<std::int64_t>(std::min<__int128>(__int128{tile % tiles} * each, extent));
    window.size[axis] = std::min(each, extent - window.start[axis]);
    tile /= tiles;
  }
  return window;
}

bool is_even(const Sharding& sharding, const Dims& dims) {
  for (std::size_t axis = 0; axis < sharding.tiles.size(); ++axis) {
    if (dims[axis] % sharding.tiles[axis] != 0) return false;
  }
  return true;
}

std::optional<DeviceId> first_difference(const Sharding& a, const Sharding& b, const Dims& dims) {
  std::map<DeviceId, std::array<std::optional<Window>, 2>> held;
  for (const int side : {0, 1}) {
    const Sharding& sharding = side == 0 ? a : b;
    for (std::size_t i = 0; i < sharding.devices.size(); ++i) {
      const Window window = window_of(sharding, dims, i);
      held[sharding.devices[i]][side] = element_count(window.size) > 0 ? window : Window{{}, {0}};
    }
  }
  for (const auto& [device, windows] : held) {
    if (windows[0] != windows[1]) return device;
  }
  return std::nullopt;
}

}  // namespace memspace::layout
