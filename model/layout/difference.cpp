// The difference of two offsets is a formula in the indices. Most often its quotients cancel. Those
// that remain are removed by splitting the range of a variable, until the formula is linear on each
// piece, and so is zero throughout only if it has no terms.
#include "model/layout/formula.h"
#include "model/layout/relations.h"
#include "model/layout/tiling.h"
#include "topology/support/groups.h"

namespace memspace::layout {
namespace {

class NonzeroSearch {
 public:
  explicit NonzeroSearch(Symbols& symbols) : symbols_{symbols} {}

  // Whether the formula is other than zero for some values of its variables.
  bool ever_nonzero(const Formula& formula) {
    if (formula.constant != 0) return true;  // where all variables are 0
    if (formula.terms.empty()) return false;
    work_ += symbols_.size();
    if (work_ > max_work) too_intricate();
    const std::vector<bool> used = symbols_.used_by(formula);
    const auto [part, rest] = independent_parts(formula, used);
    if (!rest.terms.empty()) return ever_nonzero(part) || ever_nonzero(rest);
    for (std::size_t symbol = 0; symbol < used.size(); ++symbol) {
      // The earliest quotient is of variables alone.
      if (used[symbol] && !symbols_[symbol].is_variable()) return split(formula, symbols_[symbol]);
    }
    return true;
  }

 private:
  static constexpr std::size_t max_work = 20'000'000;

  // The terms that share variables with the first, and the others.
  std::pair<Formula, Formula> independent_parts(const Formula& formula,
                                                const std::vector<bool>& used) const {
    Groups groups{used.size()};
    for (std::size_t symbol = 0; symbol < used.size(); ++symbol) {
      if (!used[symbol]) continue;
      for (const Term& term : symbols_[symbol].numerator.terms) groups.join(term.symbol, symbol);
    }
    Formula part{&symbols_}, rest{&symbols_};
    for (const Term& term : formula.terms) {
      (groups.together(term.symbol, formula.terms[0].symbol) ? part : rest).terms.push_back(term);
    }
    return {part, rest};
  }

  // Searches where the variable is start + step * q + r, for q < count and r < step.
  bool piece(const Formula& formula, std::size_t variable, Integer start, Integer count,
             Integer step = 1) {
    if (count == 0) return false;
    const std::size_t before = symbols_.size();
    const Formula steps = symbols_.variable(count) * step;
    const Formula value = steps + symbols_.variable(step) + start;
    const bool found = ever_nonzero(symbols_.substitute(formula, variable, value));
    symbols_.keep(before);
    return found;
  }

  // Takes a copy of the quotient, because the symbols move as they grow.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  bool split(const Formula& formula, Symbol quotient) {
    const auto& terms = quotient.numerator.terms;
    for (const Term& term : terms) {
      const Integer extent = symbols_[term.symbol].greatest + 1;
      const Integer period = quotient.divisor / common_divisor(quotient.divisor, term.factor);
      if (period >= extent) continue;
      return piece(formula, term.symbol, 0, extent / period, period) ||
             piece(formula, term.symbol, extent - extent % period, extent % period);
    }
    const Term steepest = *std::max_element(terms.begin(), terms.end(),
                                            [](auto& a, auto& b) { return a.factor < b.factor; });
    const Integer extent = symbols_[steepest.symbol].greatest + 1;
    const bool steps_once = terms.size() == 1 && quotient.greatest == 1;
    const Integer cut =
        steps_once ? (quotient.divisor - quotient.numerator.constant - 1) / steepest.factor + 1
                   : extent / 2;
    return piece(formula, steepest.symbol, 0, cut) ||
           piece(formula, steepest.symbol, cut, extent - cut);
  }

  Symbols& symbols_;
  std::size_t work_ = 0;
};

Formula offset_formula(const Shape& shape, const std::vector<Formula>& index) {
  if (shape.layout.strides.empty()) {
    return tiled_offset<Formula>(shape, [&](std::size_t axis) { return index[axis]; });
  }
  Formula offset;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    offset = offset + index[axis] * shape.layout.strides[axis];
  }
  return offset;
}

// Where neighbouring axes matter only as one merged axis, gives them one variable. That saves
// splitting along the ragged edges that `*` leaves when an extent is no multiple of the tile.
Formula join_axes(Formula formula, const Shape& shape, const std::vector<Formula>& index,
                  Symbols& symbols) {
  std::optional<std::size_t> minor;
  for (std::size_t place = shape.rank(); place-- > 0 && !formula.terms.empty();) {
    const auto& terms = index[axis_at(shape, place)].terms;
    if (terms.empty()) continue;
    std::size_t major = terms[0].symbol;
    if (minor) {
      const Integer width = symbols[*minor].greatest + 1;
      const Formula joined = symbols.variable(width * (symbols[major].greatest + 1));
      const Formula rewritten =
          symbols.substitute(formula, *minor, joined + Formula{&symbols, 0, {{major, -width}}});
      if (!symbols.used_by(rewritten)[major]) {
        formula = rewritten;
        major = joined.terms[0].symbol;
      }
    }
    minor = major;
  }
  return formula;
}

bool merges_axes(const Layout& layout) {
  return std::ranges::any_of(
      layout.tiles, [](const Dims& tile) { return std::ranges::count(tile, Layout::merged) > 0; });
}

}  // namespace

bool offsets_differ(const Shape& a, const Shape& b, const Window& box) {
  Symbols symbols;
  std::vector<Formula> index;
  index.reserve(a.rank());
  for (std::size_t axis = 0; axis < a.rank(); ++axis) {
    index.push_back(symbols.variable(box.size[axis]) + box.start[axis]);
  }
  Formula difference = offset_formula(a, index);
  difference = difference + offset_formula(b, index) * -1;
  if (merges_axes(a.layout) || merges_axes(b.layout)) {
    difference = join_axes(difference, merges_axes(a.layout) ? a : b, index, symbols);
  }
  return NonzeroSearch{symbols}.ever_nonzero(difference);
}

}  // namespace memspace::layout
