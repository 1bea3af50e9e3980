// An element, read as every type.
#include "model/values.h"
#include "tools/fuzz/target.h"
#include "topology/support/every.h"

namespace memspace::fuzz {

void try_text(const std::string& text) {
  for (const Type type : every<Type>(type_count)) {
    if (const auto value = unless_refused([&] { return parse_value(type, text); })) {
      require(parse_value(type, format_value(type, *value)) == *value,
              "a printed value reads back");
    }
  }
}

}  // namespace memspace::fuzz
