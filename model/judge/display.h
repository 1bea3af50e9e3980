// What a backend has shown, in words.
#pragma once

#include <string>

#include "model/judge/judge.h"

namespace memspace::judging {

// With its strides, which XLA's notation has no place for.
std::string shape_text(const Shape& shape);

// What a read, raw, describe or usage saw. Empty for other ops, and for an `expect` line.
std::string what_was_shown(const Step& step, const Plan& plan, const Outcome& outcome,
                           const Judge& judge);

}  // namespace memspace::judging
