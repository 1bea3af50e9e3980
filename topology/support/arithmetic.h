// Whole-number arithmetic in users' files, such as the index of a repeated entry.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace memspace {

// Gives the value of a name, or throws InputError.
using Variables = std::function<std::int64_t(std::string_view)>;

// Evaluates numbers, names, + - * / % and parentheses. Division rounds down, so that (i-1)%4 is
// never negative. Throws InputError, without a file or line.
std::int64_t evaluate(std::string_view expression, const Variables& variables);

}  // namespace memspace
