// Things that belong together because a chain of pairs joins them.
#pragma once

#include <boost/pending/disjoint_sets.hpp>

#include <map>

namespace memspace {

class Groups {
 public:
  explicit Groups(std::size_t count) : sets_{count} {}
  void join(std::size_t a, std::size_t b) { sets_.union_set(a, b); }
  bool together(std::size_t a, std::size_t b) { return sets_.find_set(a) == sets_.find_set(b); }
  // Numbers the groups from 0 in the order in which they are first asked for, after all joining.
  int number_of(std::size_t member) {
    return numbers_.try_emplace(sets_.find_set(member), numbers_.size()).first->second;
  }

 private:
  boost::disjoint_sets_with_storage<> sets_;
  std::map<std::size_t, int> numbers_;
};

}  // namespace memspace
