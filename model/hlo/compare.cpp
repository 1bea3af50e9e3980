#include "model/hlo/compare.h"

#include <fmt/core.h>

#include "model/layout/notation.h"
#include "model/layout/relations.h"

namespace memspace::hlo {
namespace {

// The name of the first aspect in which two arrays differ, or null.
const char* differing_attribute(const ValueShape& a, const ValueShape& b, Aspects aspects) {
  const Layout &x = a.array.layout, &y = b.array.layout;
  const auto differ = [&](Aspects which, bool same) { return (aspects & which) != 0 && !same; };
  if (differ(aspect::type, a.array.type == b.array.type)) return "element type";
  if (differ(aspect::extents, a.array.dims == b.array.dims)) return "dimensions";
  if (differ(aspect::dynamic, a.unmodelled.dynamic_axes == b.unmodelled.dynamic_axes)) {
    return "dynamic dimensions";
  }
  if (differ(aspect::order, layout::same_order(x, y))) return "dimension order (minor_to_major)";
  if (differ(aspect::tiles, x.tiles == y.tiles)) return "tiles (T)";
  if (differ(aspect::tail, x.tail_alignment == y.tail_alignment)) return "tail alignment (L)";
  if (differ(aspect::bits, x.element_bits == y.element_bits)) return "element size (E)";
  if (differ(aspect::space, a.space() == b.space())) return "memory space (S)";
  if (differ(aspect::split, a.unmodelled.split == b.unmodelled.split)) return "splits (SC)";
  if (differ(aspect::other, a.unmodelled.attributes == b.unmodelled.attributes)) {
    return "other attributes (D, #, *, P)";
  }
  return nullptr;
}

struct Divergence {
  const ValueShape *a, *b;
  const char* attribute;
  Dims path;  // through the tuples
};

std::optional<Divergence> diverge(const ValueShape* a, const ValueShape* b, Aspects aspects) {
  if (a == b) return std::nullopt;
  if (a->kind != b->kind || a->elements.size() != b->elements.size()) {
    return Divergence{a, b, "structure"};
  }
  if (a->is_array()) {
    if (const char* name = differing_attribute(*a, *b, aspects)) return Divergence{a, b, name};
  }
  for (std::size_t i = 0; i < a->elements.size(); ++i) {
    if (auto found = diverge(a->elements[i], b->elements[i], aspects)) {
      found->path.insert(found->path.begin(), static_cast<std::int64_t>(i));
      return found;
    }
  }
  return std::nullopt;
}

std::string side_text(const Side& side) {
  return fmt::format("{}{} is {}", side.role,
                     side.name.empty() ? "" : fmt::format(" '{}'", layout::excerpt(side.name)),
                     describe(*side.shape));
}

}  // namespace

Mismatch mismatch_in(const Side& a, const Side& b, std::string_view attribute,
                     std::string_view rule) {
  return {std::string{attribute}, fmt::format("{} and {}, which differ in {}; {}", side_text(a),
                                              side_text(b), attribute, rule)};
}

std::optional<Mismatch> compare(const Side& a, const Side& b, Aspects aspects,
                                std::string_view rule) {
  const auto found = diverge(a.shape, b.shape, aspects);
  if (!found) return std::nullopt;
  Mismatch result =
      mismatch_in({found->a, a.role, a.name}, {found->b, b.role, b.name}, found->attribute, rule);
  if (!found->path.empty()) {
    result.message = fmt::format("at tuple index {{{}}}, {}", layout::comma_separated(found->path),
                                 result.message);
  }
  return result;
}

}  // namespace memspace::hlo
