// The copies that the benchmark times.
#pragma once

#include <memspace/shape.h>

#include <string>
#include <vector>

namespace memspace::bench {

struct Case {
  std::string set, name;
  Shape source, target;
  int source_skew = 0, target_skew = 0;  // bytes past a page's start
};

// The 57 of transposes.tsv as the set "ttc", then our own as "ragged".
std::vector<Case> all_cases();
// The sets "contiguous" and "rectangular", which a runtime's own calls can copy.
std::vector<Case> plain_cases();

}  // namespace memspace::bench
