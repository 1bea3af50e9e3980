// The `, key=value` lists after an instruction and after a module's name.
// Whatever reads a value throws layout::SyntaxError.
#pragma once

#include "model/hlo/module.h"

namespace memspace::hlo {

inline constexpr std::string_view name_marks = "_.-#$";

// Passes the value of the attribute `key`.
void skip_value(layout::Cursor& cursor, std::string_view key);

// Calls read_value(key) for each attribute. It returns false to leave a value unread.
template <typename ReadValue>
void read_attributes(layout::Cursor& cursor, const ReadValue& read_value) {
  while (cursor.accept(',')) {
    const std::string_view key = cursor.word(name_marks);
    if (key.empty()) cursor.fail_expecting("an attribute, as name=value");
    cursor.expect('=', "'=' and the attribute's value");
    if (!read_value(key)) skip_value(cursor, key);
  }
}

// A cursor at the value, if there is such an attribute.
std::optional<layout::Cursor> find_attribute(const Module& module, std::string_view key);
std::optional<layout::Cursor> find_attribute(const Module& module, const Instruction& instruction,
                                             std::string_view key);

// The value as it is written; empty if there is none.
std::string_view attribute_text(const Module& module, const Instruction& instruction,
                                std::string_view key);

// `true` or `false`.
bool read_flag(layout::Cursor& cursor);

// Calls read_item() for each item of a list with commas, in the two `brackets`.
template <typename ReadItem>
void read_list(layout::Cursor& cursor, std::string_view brackets, const ReadItem& read_item) {
  cursor.expect(brackets[0], fmt::format("'{}'", brackets[0]));
  if (cursor.accept(brackets[1])) return;
  do {
    read_item();
  } while (cursor.accept(','));
  cursor.expect(brackets[1], fmt::format("',' or '{}'", brackets[1]));
}

Dims read_numbers(layout::Cursor& cursor, std::string_view brackets);

// The op_name of its metadata, which says what source made it; empty if there is none.
std::string_view source_name(const Module& module, const Instruction& instruction);

}  // namespace memspace::hlo
