// Expands `param`, `repeat` and `if` in a program's text, before its ops are read.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace memspace {

// Values that replace the defaults of a program's `param` lines.
using Parameters = std::map<std::string, std::string>;

// From arguments such as layers=40. Throws InputError.
Parameters parse_parameters(const std::vector<std::string>& settings);

namespace text {

inline constexpr std::size_t max_block_depth = 16;
inline constexpr std::size_t max_repeated_line_length = 4096;

bool declares_parameter(std::string_view line, std::string_view name);

// Calls `visit` with each line that results and the number of the line that it came from. Adds the
// place to what `visit` throws. Before the first call, refuses a text whose repeats go through more
// than `most_repeated` lines.
void expand(const std::vector<std::string_view>& lines, const std::string& origin,
            const Parameters& parameters, std::uint64_t most_repeated,
            const std::function<void(std::string_view, int)>& visit);

}  // namespace text
}  // namespace memspace
