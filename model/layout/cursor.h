// A position in text written in XLA's notation, and errors that point at one.
#pragma once

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace memspace::layout {

inline bool is_digit(char c) { return '0' <= c && c <= '9'; }
inline char to_lower(char c) { return 'A' <= c && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
inline bool is_letter(char c) { return 'a' <= to_lower(c) && to_lower(c) <= 'z'; }

// Equal but for letter case.
inline bool same_word(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return to_lower(x) == to_lower(y); });
}

// The start of a user's word, short enough for a message and with no control characters.
std::string excerpt(std::string_view word);

// Its message ends with the faulty line and a caret.
class SyntaxError : public InputError {
 public:
  SyntaxError(std::string_view text, std::size_t position, const std::string& message);
  std::size_t position() const { return position_; }

 private:
  std::size_t position_;
};

// Every member that looks at the text first skips white space and comments.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_{text} {}

  std::size_t position();
  void move_to(std::size_t position) { position_ = position; }
  bool at_end() { return position() == text_.size(); }
  char peek() { return at_end() ? '\0' : text_[position_]; }
  // The text from `start` to the end of what was last read.
  std::string_view since(std::size_t start) const { return text_.substr(start, position_ - start); }

  bool accept(char c);
  bool accept(std::string_view symbols);
  // `expected` completes "expected ...".
  void expect(char c, std::string_view expected);
  // A run, perhaps empty, of letters, digits and the characters in `also`.
  std::string_view word(std::string_view also = "");
  // A number that is not negative.
  std::int64_t number(std::string_view expected);
  // Passes a quoted string, or a bracket with all that it holds.
  void skip_group();
  // Passes text up to a space, a comma or a closing bracket, taking groups whole.
  void skip_token();

  template <typename... Values>
  [[noreturn]] void fail(std::size_t position, fmt::format_string<Values...> message,
                         Values&&... values) const {
    throw SyntaxError{text_, position, fmt::format(message, std::forward<Values>(values)...)};
  }
  [[noreturn]] void fail_expecting(std::string_view expected);
  // Fails with the complaint and the limit if `count` is over it.
  void check_limit(std::size_t position, std::size_t count, std::size_t limit,
                   std::string_view complaint) const {
    if (count > limit) fail(position, "{}; the limit is {}", complaint, limit);
  }

 private:
  void skip_string();

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace memspace::layout
