#include "model/reference/lattice.h"

#include <boost/integer/mod_inverse.hpp>

#include <algorithm>
#include <numeric>

namespace memspace::reference {
namespace {

constexpr std::int64_t most_tries = 4'000'000;

// The values of one step's i that the range and the common divisor of the other steps allow.
struct Candidates {
  std::uint64_t first = 0, period = 1, count = 0;
};

Candidates candidates_for(const Lattice::Steps& steps, std::size_t chosen, std::uint64_t sum) {
  const auto [stride, most] = steps[chosen];
  std::uint64_t reach = 0, divisor = 0;
  for (std::size_t other = 0; other < steps.size(); ++other) {
    if (other == chosen) continue;
    reach += steps[other].stride * steps[other].most;
    divisor = std::gcd(divisor, steps[other].stride);
  }
  const std::uint64_t common = std::gcd(stride, divisor);
  if (sum % common != 0) return {};
  const std::uint64_t period = std::max<std::uint64_t>(divisor / common, 1);
  const std::uint64_t last = std::min(most, sum / stride);
  std::uint64_t first = sum > reach ? (sum - reach - 1) / stride + 1 : 0;
  if (first > last) return {};
  if (period > 1) {  // stride * i and sum must be equal modulo the divisor
    __extension__ using Wide = unsigned __int128;
    const std::int64_t inverse = boost::integer::mod_inverse(
        static_cast<std::int64_t>(stride / common % period), static_cast<std::int64_t>(period));
    const auto residue =
        static_cast<std::uint64_t>(static_cast<Wide>(sum / common) * inverse % period);
    const std::uint64_t skipped = (residue + period - first % period) % period;
    if (skipped > last - first) return {};
    first += skipped;
  }
  return {first, period, (last - first) / period + 1};
}

// Whether the steps can add up to `sum`. It tries each value of the step that has the fewest.
bool can_add_up(Lattice::Steps steps, std::uint64_t sum, std::int64_t& tries) {
  if (steps.empty()) return sum == 0;
  if (--tries < 0) return true;
  std::size_t chosen = 0;
  Candidates fewest = candidates_for(steps, 0, sum);
  for (std::size_t step = 1; step < steps.size() && fewest.count > 1; ++step) {
    if (const Candidates some = candidates_for(steps, step, sum); some.count < fewest.count) {
      chosen = step;
      fewest = some;
    }
  }
  const std::uint64_t stride = steps[chosen].stride;
  steps.erase(steps.begin() + static_cast<int>(chosen));
  for (std::uint64_t i = 0; i < fewest.count; ++i) {
    if (can_add_up(steps, sum - stride * (fewest.first + i * fewest.period), tries)) return true;
  }
  return false;
}

// Their spans meet. Walking up through `a` and down through `b` must then close the distance.
bool pair_meets(const Lattice& a, const Lattice& b, std::int64_t& tries) {
  Lattice both = a;
  both.steps.insert(both.steps.end(), b.steps.begin(), b.steps.end());
  both.simplify();
  return can_add_up(both.steps, static_cast<std::uint64_t>(b.last() - a.first), tries);
}

// Only the pairs in which the lattice of `later` starts within the span of the other.
bool meet_from_within(const std::vector<Lattice>& earlier, const std::vector<Lattice>& later,
                      std::int64_t& tries) {
  for (const Lattice& a : earlier) {
    auto b = std::ranges::lower_bound(later, a.first, {}, &Lattice::first);
    for (; b != later.end() && b->first <= a.last(); ++b) {
      if (pair_meets(a, *b, tries)) return true;
    }
  }
  return false;
}

}  // namespace

void Lattice::repeat(std::int64_t stride, std::int64_t count) {
  if (stride == 0 || count == 1) return;
  if (stride < 0) first += stride * (count - 1);
  steps.push_back(
      {static_cast<std::uint64_t>(std::abs(stride)), static_cast<std::uint64_t>(count - 1)});
}

void Lattice::simplify() {
  std::ranges::sort(steps, {}, &Step::stride);
  Steps kept;
  for (const Step& step : steps) {
    const auto finer = std::ranges::find_if(kept, [&](const Step& other) {
      return step.stride % other.stride == 0 && step.stride / other.stride - 1 <= other.most;
    });
    if (finer == kept.end()) {
      kept.push_back(step);
    } else {
      finer->most += step.stride / finer->stride * step.most;
    }
  }
  steps = kept;
}

std::int64_t Lattice::last() const {
  std::uint64_t reach = 0;
  for (const Step& step : steps) reach += step.stride * step.most;
  return first + static_cast<std::int64_t>(reach);
}

bool meet(std::vector<Lattice> a, std::vector<Lattice> b) {
  std::ranges::sort(a, {}, &Lattice::first);
  std::ranges::sort(b, {}, &Lattice::first);
  std::int64_t tries = most_tries;
  return meet_from_within(a, b, tries) || meet_from_within(b, a, tries);
}

}  // namespace memspace::reference
