#include "model/hlo/collectives.h"

#include <array>

#include "model/hlo/operation.h"

namespace memspace::hlo {
namespace {

// What a device sends: a piece in each round.
struct Rounds {
  std::uint64_t count, piece;
};

Rounds rounds_of(std::string_view kind, std::uint64_t bytes, std::uint64_t devices) {
  const std::uint64_t share = bytes / devices + (bytes % devices == 0 ? 0 : 1);
  if (kind == "all-gather") return {devices - 1, bytes};
  if (kind == "all-reduce") return {2 * (devices - 1), share};
  if (kind == "reduce-scatter" || kind == "all-to-all") return {devices - 1, share};
  return {devices > 1 ? 1U : 0U, bytes};
}

Amount bytes_of_all(const ValueShape& shape) {
  Amount bytes = shape.is_array() ? Amount{shape.bytes()} : 0;
  for (const ValueShape* element : shape.elements) bytes = sum_of(bytes, bytes_of_all(*element));
  return bytes;
}

}  // namespace

Amount Collective::group_size() const {
  if (groups->empty()) return std::nullopt;
  return std::ranges::max_element(*groups, {}, [](const Dims& group) { return group.size(); })
      ->size();
}

Amount Collective::sent() const {
  const auto stays = [](const Dims& pair) { return pair[0] == pair[1]; };
  if (kind == "collective-permute" && std::ranges::all_of(*groups, stays)) return 0;
  const Amount devices = group_size();
  if (!bytes || !devices) return std::nullopt;
  const auto [count, piece] = rounds_of(kind, *bytes, *devices);
  return product_of(count, piece);
}

std::optional<Collective> collective_of(const Module& module, const Computation& computation,
                                        const Instruction& instruction, DeviceGroups& groups) {
  constexpr std::array<std::string_view, 6> kinds{"all-gather",         "all-reduce",
                                                  "all-to-all",         "collective-broadcast",
                                                  "collective-permute", "reduce-scatter"};
  const std::string_view kind = Operation{instruction}.opcode;
  if (std::ranges::find(kinds, kind) == kinds.end()) return std::nullopt;
  Amount bytes = 0;
  for (const Instruction* operand : instruction.operands)
    bytes = sum_of(bytes, bytes_of_all(*operand->shape));
  return Collective{&instruction, &computation, kind, &groups.read(module, instruction), bytes};
}

std::vector<Send> sends_of(const Collective& collective) {
  std::vector<Send> sends;
  if (!collective.bytes || !collective.sent()) return sends;
  const std::string_view kind = collective.kind;
  for (const Dims& group : *collective.groups) {
    const std::size_t size = group.size();
    const auto [count, piece] = rounds_of(kind, *collective.bytes, size);
    // A permutation's pair and a broadcast are chains, which do not close into a ring.
    const std::size_t senders = kind.starts_with("collective-") ? size - 1 : size;
    for (std::size_t i = 0; i < senders; ++i) {
      if (kind == "all-to-all") {
        for (std::size_t shift = 1; shift < size; ++shift)
          sends.push_back({group[i], group[(i + shift) % size], piece, 1});
      } else if (const std::int64_t next = group[(i + 1) % size]; next != group[i]) {
        sends.push_back({group[i], next, count * piece, count});
      }
    }
  }
  return sends;
}

}  // namespace memspace::hlo
