#include "topology/support/words.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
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

bool is_blank(char c) { return c == ' ' || c == '\t'; }

bool is_rate(std::string_view unit) {
  return lower_case(unit).ends_with("/s") || lower_case(unit).ends_with("ps");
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

// A number and its unit. An error quotes the text and shows the example.
struct Quantity {
  Quantity(std::string_view text, std::string_view example) : text{text}, example{example} {
    if (text.find(',') != std::string_view::npos) {
      fail("has a comma, which may be a decimal point or separate thousands");
    }
    const char* begin = text.begin() + std::min(text.find_first_not_of(" \t"), text.size());
    const auto [stop, error] = std::from_chars(begin, text.end(), number);
    if (error == std::errc::invalid_argument) fail("does not start with a number");
    if (error != std::errc{} || !(std::abs(number) < 1e30L)) fail("is out of range");
    if (std::signbit(number)) fail("is negative");
    std::copy_if(stop, text.end(), std::back_inserter(unit), std::not_fn(is_blank));
    if (unit.empty() && number != 0) fail("has no unit");
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError{fmt::format("'{}' {}; write it like '{}'", text, cause, example)};
  }

  long double bytes_in(std::string_view size_unit) const {
    const Unit* found = find_size_unit(size_unit);
    if (!found) fail("has an unknown unit (known: B, kB, MB, GB, TB, KiB, MiB, GiB, TiB)");
    if (size_unit.ends_with('b') && size_unit != lower_case(size_unit)) {
      fail("may mean bits or bytes (b is a bit, B a byte)");
    }
    return found->size;
  }

  std::string_view text, example;
  long double number = 0;
  std::string unit;
};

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
  const Quantity size{text, "1.5 GB"};
  if (size.unit.empty()) return 0;
  const long double factor = size.bytes_in(size.unit);
  if (factor == 1 && size.number != std::floor(size.number)) size.fail("is not whole bytes");
  const long double bytes = std::round(size.number * factor);
  if (bytes >= 0x1p64L) size.fail("does not fit in 64 bits");
  return static_cast<std::uint64_t>(bytes);
}

double parse_bandwidth(std::string_view text) {
  const Quantity speed{text, "31.5 GB/s"};
  if (speed.number == 0) speed.fail("moves nothing");
  if (!is_rate(speed.unit)) speed.fail("is not in bytes a second");
  if (speed.unit.ends_with("bps")) speed.fail("is in bits, not bytes");
  const auto rate = speed.number * speed.bytes_in(speed.unit.substr(0, speed.unit.size() - 2));
  if (rate < 1e-9L) speed.fail("is out of range");
  return static_cast<double>(rate);
}

double parse_seconds(std::string_view text) {
  const Quantity time{text, "1.5 us"};
  if (time.unit.empty()) return 0;
  const bool micro = time.unit == "\u00b5s" || time.unit == "\u03bcs";
  const Unit* found = find_unit(time_units, micro ? "us" : time.unit);
  if (found == nullptr) found = find_unit(long_time_units, time.unit);
  if (found == nullptr) time.fail("has an unknown unit (known: ns, us, ms, s, min, h)");
  return static_cast<double>(time.number * found->size);
}

void warn_if_it_may_be_bits(std::string_view text, const std::string& place) {
  constexpr std::size_t most_warnings = 100;
  // The text may be a whole line, of which the quantity is the end.
  std::string unit{text.substr(text.find_last_of("0123456789.") + 1)};
  std::erase_if(unit, is_blank);

  const std::string size = unit.substr(0, unit.size() - (is_rate(unit) ? 2 : 0));
  const Unit* found = size.ends_with('b') ? find_size_unit(size) : nullptr;
  if (found == nullptr) return;
  static std::mutex mutex;
  static std::set<std::string> given;
  const std::string warning = fmt::format(
      "{}: warning: '{}' may mean bits or bytes, and is read as bytes; write '{}{}', and divide "
      "the number by 8 if it is in bits\n",
      place, unit, found->name, is_rate(unit) ? "/s" : "");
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
