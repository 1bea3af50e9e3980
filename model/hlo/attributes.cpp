#include "model/hlo/attributes.h"

namespace memspace::hlo {
namespace {

std::optional<layout::Cursor> find_from(layout::Cursor cursor, std::string_view wanted) {
  std::optional<layout::Cursor> found;
  read_attributes(cursor, [&](std::string_view key) {
    if (layout::same_word(key, wanted)) found = cursor;
    return false;
  });
  return found;
}

}  // namespace

void skip_value(layout::Cursor& cursor, std::string_view key) {
  const std::size_t start = cursor.position();
  cursor.skip_token();
  if (cursor.since(start).empty()) cursor.fail_expecting("the attribute's value");
  // A few values have a space inside: `literal=s32[] 1`, `replica_groups=mesh['x'=2] {'x'}`.
  const bool after_shape =
      layout::same_word(key, "literal") && !cursor.since(start).starts_with('(');
  if (after_shape || cursor.peek() == '{') cursor.skip_token();
}

std::optional<layout::Cursor> find_attribute(const Module& module, std::string_view key) {
  if (!module.header) return std::nullopt;
  layout::Cursor cursor{module.text};
  cursor.move_to(*module.header);
  return find_from(cursor, key);
}

std::optional<layout::Cursor> find_attribute(const Module& module, const Instruction& instruction,
                                             std::string_view key) {
  layout::Cursor cursor{module.text};
  cursor.move_to(instruction.arguments);
  cursor.skip_group();
  return find_from(cursor, key);
}

std::string_view attribute_text(const Module& module, const Instruction& instruction,
                                std::string_view key) {
  auto cursor = find_attribute(module, instruction, key);
  if (!cursor) return {};
  const std::size_t start = cursor->position();
  cursor->skip_token();
  return cursor->since(start);
}

bool read_flag(layout::Cursor& cursor) {
  const std::size_t start = cursor.position();
  const std::string_view word = cursor.word();
  if (layout::same_word(word, "true")) return true;
  if (!layout::same_word(word, "false")) cursor.fail(start, "this is no flag; write true or false");
  return false;
}

Dims read_numbers(layout::Cursor& cursor, std::string_view brackets) {
  Dims numbers;
  read_list(cursor, brackets, [&] { numbers.push_back(cursor.number("a number")); });
  return numbers;
}

std::string_view source_name(const Module& module, const Instruction& instruction) {
  constexpr std::string_view opening = "op_name=\"";
  const std::string_view metadata = attribute_text(module, instruction, "metadata");
  const std::size_t found = metadata.find(opening);
  if (found == std::string_view::npos) return {};
  const std::size_t start = found + opening.size();
  std::size_t end = start;
  while (end < metadata.size() && metadata[end] != '"') end += metadata[end] == '\\' ? 2 : 1;
  return metadata.substr(start, end - start);
}

}  // namespace memspace::hlo
