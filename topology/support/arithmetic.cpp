#include "topology/support/arithmetic.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <cctype>

namespace memspace {
namespace {

class Calculator {
 public:
  Calculator(std::string_view text, const Variables& variables)
      : text_{text}, variables_{variables} {}

  std::int64_t whole() {
    const std::int64_t value = sum(0);
    if (!take_one_of("") && at_ != text_.size()) malformed();
    return value;
  }

 private:
  static constexpr int max_depth = 64;

  [[noreturn]] void fail(std::string_view cause_and_cure) const {
    throw InputError{fmt::format("'{:.80}' {}", text_, cause_and_cure)};
  }
  [[noreturn]] void malformed() const {
    fail("is not an expression; use whole numbers, names, + - * / % and parentheses");
  }

  // The sign taken, or 0.
  char take_one_of(std::string_view signs) {
    while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t')) ++at_;
    return at_ < text_.size() && signs.find(text_[at_]) != signs.npos ? text_[at_++] : '\0';
  }

  std::int64_t apply(char sign, std::int64_t a, std::int64_t b) const {
    std::int64_t result = 0;
    bool overflow = false;
    if (sign == '+') {
      overflow = __builtin_add_overflow(a, b, &result);
    } else if (sign == '-') {
      overflow = __builtin_sub_overflow(a, b, &result);
    } else if (sign == '*') {
      overflow = __builtin_mul_overflow(a, b, &result);
    } else {
      if (b <= 0) fail("divides by zero or less; divide by a positive number");
      const bool below = a % b < 0;
      result = sign == '/' ? a / b - (below ? 1 : 0) : a % b + (below ? b : 0);
    }
    if (overflow) fail("does not fit in 64 bits; use smaller numbers");
    return result;
  }

  std::int64_t sum(int depth) {
    std::int64_t value = product(depth);
    while (const char sign = take_one_of("+-")) value = apply(sign, value, product(depth));
    return value;
  }

  std::int64_t product(int depth) {
    std::int64_t value = term(depth);
    while (const char sign = take_one_of("*/%")) value = apply(sign, value, term(depth));
    return value;
  }

  std::int64_t term(int depth) {
    if (depth > max_depth) fail("is nested more than 64 deep; simplify it");
    if (take_one_of("-")) return apply('-', 0, term(depth + 1));
    if (take_one_of("(")) {
      const std::int64_t value = sum(depth + 1);
      if (!take_one_of(")")) malformed();
      return value;
    }
    const std::size_t begin = at_;
    while (at_ < text_.size() &&
           (std::isalnum(static_cast<unsigned char>(text_[at_])) != 0 || text_[at_] == '_')) {
      ++at_;
    }
    const std::string_view word = text_.substr(begin, at_ - begin);
    if (word.empty()) malformed();
    if (word[0] > '9') return variables_(word);
    std::int64_t value = 0;
    const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc{}) fail("does not fit in 64 bits; use smaller numbers");
    if (stop != word.data() + word.size()) malformed();
    return value;
  }

  std::string_view text_;
  const Variables& variables_;
  std::size_t at_ = 0;
};

}  // namespace

std::int64_t evaluate(std::string_view expression, const Variables& variables) {
  return Calculator{expression, variables}.whole();
}

}  // namespace memspace
