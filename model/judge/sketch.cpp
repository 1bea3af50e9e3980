#include "model/judge/sketch.h"

#include <cmath>

namespace memspace {

constexpr std::string_view rank_digits = "0123456789abcdefghijklmnopqrstuvwxyz";

Sketch& Sketch::operator+=(const Sketch& other) {
  for (std::size_t i = 0; i < ranks_.size(); ++i) ranks_[i] = std::max(ranks_[i], other.ranks_[i]);
  return *this;
}

std::uint64_t Sketch::distinct() const {
  const auto classes = static_cast<double>(ranks_.size());
  double sum = 0;
  for (const int rank : ranks_) sum += std::ldexp(1, -rank);
  const double estimate = 0.7213 / (1 + 1.079 / classes) * classes * classes / sum;
  // While some classes are empty, their number says more.
  const auto empty = static_cast<double>(std::ranges::count(ranks_, 0));
  const bool few = estimate <= 2.5 * classes && empty > 0;
  return std::llround(few ? classes * std::log(classes / empty) : estimate);
}

std::string Sketch::text() const {
  static_assert(rank_digits.size() == highest_rank + 1);
  std::string digits;
  for (const std::uint8_t rank : ranks_) digits += rank_digits[rank];
  return digits;
}

std::optional<Sketch> Sketch::parse(std::string_view text) {
  Sketch sketch;
  if (text.size() != sketch.ranks_.size() || text.find_first_not_of(rank_digits) != text.npos)
    return std::nullopt;
  for (std::size_t i = 0; i < text.size(); ++i) sketch.ranks_[i] = rank_digits.find(text[i]);
  return sketch;
}

}  // namespace memspace
