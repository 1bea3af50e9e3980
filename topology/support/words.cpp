#include "topology/support/words.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <mutex>
#include <numeric>
#include <set>
#include <span>

namespace memspace {
namespace {

struct Unit {
  std::string_view name;
  long double size;  // wide enough to hold any 64-bit count exactly
};

constexpr std::array<Unit, 7> decimal_units{{{"B", 1},
                                             {"kB", 1e3L},
                                             {"MB", 1e6L},
                                             {"GB", 1e9L},
                                             {"TB", 1e12L},
                                             {"PB", 1e15L},
                                             {"EB", 1e18L}}};
constexpr std::array<Unit, 7> binary_units{{{"B", 1},
                                            {"KiB", 0x1p10L},
                                            {"MiB", 0x1p20L},
                                            {"GiB", 0x1p30L},
                                            {"TiB", 0x1p40L},
                                            {"PiB", 0x1p50L},
                                            {"EiB", 0x1p60L}}};
constexpr std::array<Unit, 4> time_units{{{"ns", 1e-9L}, {"us", 1e-6L}, {"ms", 1e-3L}, {"s", 1}}};
// Read, but never written.
constexpr std::array<Unit, 4> long_time_units{{{"sec", 1}, {"m", 60}, {"min", 60}, {"h", 3600}}};

struct Quantity {
  long double number = 0;
  std::string unit;
};

[[noreturn]] void bad_quantity(std::string_view text, std::string_view cause,
                               std::string_view example) {
  throw InputError{fmt::format("'{}' {}; write it like '{}'", text, cause, example)};
}

Quantity split_quantity(std::string_view text, std::string_view example) {
  if (text.find(',') != std::string_view::npos) {
    bad_quantity(text, "has a comma, which may be a decimal point or separate thousands", example);
  }
  const char* begin = text.data() + std::min(text.find_first_not_of(" \t"), text.size());
  const char* end = text.data() + text.size();
  Quantity quantity;
  const auto [stop, error] = std::from_chars(begin, end, quantity.number);
  if (error == std::errc::invalid_argument)
    bad_quantity(text, "does not start with a number", example);
  if (error != std::errc{} || !(std::abs(quantity.number) < 1e30L)) {
    bad_quantity(text, "is out of range", example);
  }
  if (std::signbit(quantity.number)) bad_quantity(text, "is negative", example);
  std::copy_if(stop, end, std::back_inserter(quantity.unit),
               [](char c) { return c != ' ' && c != '\t'; });
  if (quantity.unit.empty() && quantity.number != 0) bad_quantity(text, "has no unit", example);
  return quantity;
}

const Unit* find_unit(std::span<const Unit> units, std::string_view name) {
  for (const Unit& unit : units) {
    if (lower_case(unit.name) == lower_case(name)) return &unit;
  }
  return nullptr;
}

const Unit* find_size_unit(std::string_view name) {
  const Unit* found = find_unit(decimal_units, name);
  return found != nullptr ? found : find_unit(binary_units, name);
}

long double bytes_in(std::string_view unit, std::string_view text, std::string_view example) {
  const Unit* found = find_size_unit(unit);
  if (found == nullptr) {
    bad_quantity(text, "has an unknown unit (known: B, kB, MB, GB, TB, KiB, MiB, GiB, TiB)",
                 example);
  }
  if (unit.ends_with('b') && unit != lower_case(unit)) {
    bad_quantity(text, "may mean bits or bytes (b is a bit, B a byte)", example);
  }
  return found->size;
}

const Unit& largest_within(std::span<const Unit> units, long double value) {
  const auto found = std::find_if(units.rbegin(), units.rend(),
                                  [&](const Unit& unit) { return value >= unit.size * 0.99995L; });
  return found == units.rend() ? units.front() : *found;
}

std::string rounded(std::span<const Unit> units, long double value) {
  const Unit& unit = largest_within(units, value);
  return fmt::format("{:.4g} {}", static_cast<double>(value / unit.size), unit.name);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::uint64_t parse_bytes(std::string_view text) {
  constexpr std::string_view example = "1.5 GB";
  const auto [number, unit] = split_quantity(text, example);
  if (unit.empty()) return 0;
  const long double size = bytes_in(unit, text, example);
  if (size == 1 && number != std::floor(number)) bad_quantity(text, "is not whole bytes", example);
  const long double bytes = std::round(number * size);
  if (bytes >= 0x1p64L) bad_quantity(text, "does not fit in 64 bits", example);
  return static_cast<std::uint64_t>(bytes);
}

double parse_bandwidth(std::string_view text) {
  constexpr std::string_view example = "31.5 GB/s";
  const auto [number, unit] = split_quantity(text, example);
  const std::string lower = lower_case(unit);
  if (number == 0) bad_quantity(text, "moves nothing", example);
  if (!lower.ends_with("/s") && !lower.ends_with("ps")) {
    bad_quantity(text, "is not in bytes a second", example);
  }
  if (unit.ends_with("bps")) bad_quantity(text, "is in bits, not bytes", example);
  const long double rate = number * bytes_in(unit.substr(0, unit.size() - 2), text, example);
  if (rate < 1e-9L) bad_quantity(text, "is out of range", example);
  return static_cast<double>(rate);
}

double parse_seconds(std::string_view text) {
  constexpr std::string_view example = "1.5 us";
  const auto [number, unit] = split_quantity(text, example);
  if (unit.empty()) return 0;
  const bool micro = unit == "\u00b5s" || unit == "\u03bcs";
  const Unit* found = find_unit(time_units, micro ? "us" : unit);
  if (found == nullptr) found = find_unit(long_time_units, unit);
  if (found == nullptr) {
    bad_quantity(text, "has an unknown unit (known: ns, us, ms, s, min, h)", example);
  }
  return static_cast<double>(number * found->size);
}

void warn_if_it_may_be_bits(std::string_view text, const std::string& place) {
  constexpr std::size_t most_warnings = 100;
  // The text may be a whole line, of which the quantity is the end.
  std::string unit{text.substr(text.find_last_of("0123456789.") + 1)};
  std::erase_if(unit, [](char c) { return c == ' ' || c == '\t'; });
  const bool is_rate = lower_case(unit).ends_with("/s") || lower_case(unit).ends_with("ps");
  const std::string size = unit.substr(0, unit.size() - (is_rate ? 2 : 0));
  const Unit* found = size.ends_with('b') ? find_size_unit(size) : nullptr;
  if (found == nullptr) return;
  static std::mutex mutex;
  static std::set<std::string> given;
  const std::string warning = fmt::format(
      "{}: warning: '{}' may mean bits or bytes, and is read as bytes; write '{}{}', and divide "
      "the number by 8 if it is in bits\n",
      place, unit, found->name, is_rate ? "/s" : "");
  const std::scoped_lock lock{mutex};
  if (given.size() < most_warnings && given.insert(warning).second)
    std::fputs(warning.c_str(), stderr);
}

std::string format_bytes(std::uint64_t bytes) {
  // Whichever family says it more briefly: 80 GB, but 64 GiB.
  const std::string decimal = rounded(decimal_units, bytes);
  const std::string binary = rounded(binary_units, bytes);
  return decimal.find(' ') < binary.find(' ') || bytes % 1000000 == 0 ? decimal : binary;
}

std::string format_bandwidth(double bytes_per_second) {
  return rounded(decimal_units, bytes_per_second) + "/s";
}

std::string format_seconds(double seconds) {
  if (seconds == 0 || seconds >= 1000) return fmt::format("{:.0f} s", seconds);
  return rounded(time_units, seconds);
}

std::string exact_bytes(std::uint64_t bytes) {
  Unit best = decimal_units.front();
  for (const auto& units : {decimal_units, binary_units}) {
    for (const Unit& unit : units) {
      const auto size = static_cast<std::uint64_t>(unit.size);
      if (bytes != 0 && bytes % size == 0 && unit.size > best.size) best = unit;
    }
  }
  return fmt::format("{} {}", bytes / static_cast<std::uint64_t>(best.size), best.name);
}

std::string exact_bandwidth(double bytes_per_second) {
  const std::string brief = fmt::format("{:.9g} GB/s", bytes_per_second / 1e9);
  return parse_bandwidth(brief) == bytes_per_second ? brief
                                                    : fmt::format("{:.17g} B/s", bytes_per_second);
}

std::string exact_seconds(double seconds) {
  const std::string brief = format_seconds(seconds);
  return parse_seconds(brief) == seconds ? brief : fmt::format("{:.17g} s", seconds);
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string suggest(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t most_compared = 64;
  constexpr std::size_t most_listed = 32;
  if (known.empty()) return "there are none to choose from";
  const std::string typed = lower_case(word.substr(0, most_compared));
  const std::string* nearest = nullptr;
  std::size_t least = typed.size() <= 3 ? 2 : std::max<std::size_t>(3, typed.size() / 3 + 1);
  for (const std::string& candidate : known) {
    const std::size_t distance =
        edit_distance(typed, lower_case(candidate.substr(0, most_compared)));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean '{}'?", *nearest);
  std::string list = "use one of: " + known.front();
  for (std::size_t i = 1; i < std::min(known.size(), most_listed); ++i) list += ", " + known[i];
  return known.size() > most_listed ? list + ", ..." : list;
}

}  // namespace memspace
