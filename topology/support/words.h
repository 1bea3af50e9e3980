// Words and quantities as people type them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memspace {

// "80 GB", "1GiB"; "63 GB/s"; "1 us". Each throws InputError, without a file or line.
std::uint64_t parse_bytes(std::string_view text);
double parse_bandwidth(std::string_view text);
double parse_seconds(std::string_view text);
// Of a size or bandwidth that was read: a unit in lower case, such as gb/s, counts as bytes but may
// mean bits. This says so on standard error, once for each place, such as "file:4" or a flag.
void warn_if_it_may_be_bits(std::string_view text, const std::string& place);

// Rounded, for people to read.
std::string format_bytes(std::uint64_t bytes);
std::string format_bandwidth(double bytes_per_second);
std::string format_seconds(double seconds);

// Not rounded: the parsers above read these back as the same value.
std::string exact_bytes(std::uint64_t bytes);
std::string exact_bandwidth(double bytes_per_second);
std::string exact_seconds(double seconds);

// ASCII letters in lower case; other bytes as they are.
std::string lower_case(std::string_view text);

// The cure for an unknown word: "did you mean 'x'?", or "use one of: ..." if none is near.
std::string suggest(std::string_view word, const std::vector<std::string>& known);

}  // namespace memspace
