#include "model/layout/cursor.h"

#include <charconv>
#include <vector>

namespace memspace::layout {
namespace {

bool continues_a_character(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

// Moves back to the first byte of a UTF-8 character.
std::size_t character_start(std::string_view text, std::size_t position) {
  while (position > 0 && position < text.size() && continues_a_character(text[position]))
    --position;
  return position;
}

std::string without_controls(std::string_view text) {
  std::string shown{text};
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return shown;
}

// The part of the line around `position`, and a caret under it; nothing for an empty line.
std::string pointing_at(std::string_view text, std::size_t position) {
  constexpr std::size_t reach = 60;
  std::string_view before = text.substr(0, position);
  before.remove_prefix(before.find_last_of("\r\n") + 1);
  std::string_view after = text.substr(position);
  after = after.substr(0, after.find_first_of("\r\n"));
  if (before.empty() && after.empty()) return "";

  std::string left{before.size() > reach ? "..." : ""};
  left += before.substr(character_start(before, before.size() - std::min(reach, before.size())));
  std::string right{after.substr(0, character_start(after, reach))};
  if (after.size() > reach) right += "...";
  const auto column = left.size() - std::count_if(left.begin(), left.end(), continues_a_character);
  return fmt::format("\n  {}\n  {}^", without_controls(left + right), std::string(column, ' '));
}

bool is_closer(char c) { return c == ')' || c == ']' || c == '}'; }
char closer_of(char c) { return c == '(' ? ')' : c == '[' ? ']' : c == '{' ? '}' : '\0'; }

}  // namespace

std::string excerpt(std::string_view word) {
  constexpr std::size_t longest = 80;
  if (word.size() <= longest) return without_controls(word);
  return without_controls(word.substr(0, character_start(word, longest))) + "...";
}

SyntaxError::SyntaxError(std::string_view text, std::size_t position, const std::string& message)
    : InputError{message + pointing_at(text, position)}, position_{position} {}

std::size_t Cursor::position() {
  while (position_ < text_.size()) {
    const char c = text_[position_];
    if (c == ' ' || ('\t' <= c && c <= '\r')) {
      ++position_;
    } else if (c == '/' && text_.substr(position_).starts_with("/*")) {
      const std::size_t end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos) fail(position_, "this comment never ends; add '*/'");
      position_ = end + 2;
    } else if (c == '/' && text_.substr(position_).starts_with("//")) {
      while (position_ < text_.size() && text_[position_] != '\n' && text_[position_] != '\r') {
        ++position_;
      }
    } else {
      break;
    }
  }
  return position_;
}

bool Cursor::accept(char c) {
  if (at_end() || text_[position_] != c) return false;
  ++position_;
  return true;
}

bool Cursor::accept(std::string_view symbols) {
  if (!text_.substr(position()).starts_with(symbols)) return false;
  position_ += symbols.size();
  return true;
}

void Cursor::expect(char c, std::string_view expected) {
  if (!accept(c)) fail_expecting(expected);
}

std::string_view Cursor::word(std::string_view also) {
  const std::size_t start = position();
  while (position_ < text_.size()) {
    const char c = text_[position_];
    if (!is_letter(c) && !is_digit(c) && also.find(c) == std::string_view::npos) break;
    ++position_;
  }
  return since(start);
}

std::int64_t Cursor::number(std::string_view expected) {
  if (!is_digit(peek())) fail_expecting(expected);
  std::int64_t value = 0;
  const auto [end, error] =
      std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
  if (error != std::errc{}) fail(position_, "this number overflows; keep it below 2^63");
  position_ = static_cast<std::size_t>(end - text_.data());
  return value;
}

void Cursor::skip_string() {
  const std::size_t start = position_++;
  while (position_ < text_.size() && text_[position_] != '"') {
    position_ += text_[position_] == '\\' ? 2 : 1;
  }
  if (position_++ >= text_.size()) fail(start, "this string never ends; add '\"'");
}

void Cursor::skip_group() {
  constexpr std::size_t max_depth = 1000;
  std::vector<std::size_t> open;
  do {
    if (at_end()) {
      if (open.empty()) fail_expecting("a bracket or a string");
      fail(open.back(), "this bracket is never closed; add '{}'", closer_of(text_[open.back()]));
    }
    const char c = text_[position_];
    if (c == '"') {
      skip_string();
      continue;
    }
    if (closer_of(c) != '\0') {
      open.push_back(position_);
      check_limit(position_, open.size(), max_depth, "brackets nest too deeply");
    } else if (!open.empty() && is_closer(c)) {
      const char closer = closer_of(text_[open.back()]);
      if (c != closer) fail_expecting(fmt::format("'{}'", closer));
      open.pop_back();
    }
    ++position_;
  } while (!open.empty());
}

void Cursor::skip_token() {
  for (position(); position_ < text_.size();) {
    const char c = text_[position_];
    if (static_cast<unsigned char>(c) <= ' ' || c == ',' || is_closer(c)) return;
    if (c == '"' || closer_of(c) != '\0') {
      skip_group();
    } else {
      ++position_;
    }
  }
}

void Cursor::fail_expecting(std::string_view expected) {
  const char* cause = at_end()                                    ? "the text ends early"
                      : static_cast<unsigned char>(peek()) > 0x7f ? "this character is not ASCII"
                                                                  : "unexpected text";
  fail(position_, "{}; expected {}", cause, expected);
}

}  // namespace memspace::layout
