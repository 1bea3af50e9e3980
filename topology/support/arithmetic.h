// Whole-number arithmetic in users' files, such as the index of a repeated entry.
#pragma once

#include <charconv>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace memspace {

// Nothing unless all of the text is one number that the type can hold.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc{} && stop == text.end() ? std::optional{number} : std::nullopt;
}

// Gives the value of a name, or throws InputError.
using Variables = std::function<std::int64_t(std::string_view)>;

// Evaluates numbers, names, + - * / % and parentheses. Division rounds down, so that (i-1)%4 is
// never negative. Throws InputError, without a file or line.
std::int64_t evaluate(std::string_view expression, const Variables& variables);

}  // namespace memspace
