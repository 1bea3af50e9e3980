#include "model/judge/verdict.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "model/rules/definition.h"

namespace memspace {

namespace {

// In the order of the enumerators, from the second.
constexpr std::array source_words{"from=host", "from=buffer", "from=descriptor"};
constexpr std::array span_words{"same-space", "cross-space", "sharded"};
constexpr std::array phase_words{"reset", "start", "exit"};

template <typename Words, typename Enum>
std::string word_for(const Words& words, Enum value) {
  return value == Enum{} ? "" : std::string{" "} + words[index_of(value) - 1];
}

}  // namespace

std::string to_string(const Cause& cause) {
  std::string text{to_string(cause.rule)};
  if (cause.phase != Cause::Phase::op) return text + word_for(phase_words, cause.phase);
  text.append(" ").append(to_string(cause.op));
  if (cause.mode) text.append(" mode=").append(to_string(*cause.mode));
  return text + word_for(source_words, cause.from) + word_for(span_words, cause.span);
}

std::vector<std::string> cause_words() {
  std::vector<std::string> words{source_words.begin(), source_words.end()};
  words.insert(words.end(), span_words.begin(), span_words.end());
  for (std::size_t i = 0; i < op_kind_count; ++i) {
    words.emplace_back(to_string(static_cast<OpKind>(i)));
  }
  for (const Mode mode : {Mode::copy, Mode::may_alias, Mode::alias, Mode::donate}) {
    words.push_back("mode=" + std::string{to_string(mode)});
  }
  words.insert(words.end(), phase_words.begin(), phase_words.end());
  return words;
}

Cause fatal_cause(Cause during) {
  during.rule = judging::rule_broken(judging::Aspect::survival);
  return during;
}

Coverage& Coverage::operator+=(const Coverage& other) {
  cases += other.cases;
  ops += other.ops;
  comparisons += other.comparisons;
  sharded_cases += other.sharded_cases;
  shown |= other.shown;
  omitted |= other.omitted;
  std::transform(rules.begin(), rules.end(), other.rules.begin(), rules.begin(), std::plus{});
  std::transform(transfers.begin(), transfers.end(), other.transfers.begin(), transfers.begin(),
                 std::plus{});
  for (std::size_t i = 0; i < situation_count; ++i) situations[i] += other.situations[i];
  return *this;
}

bool Coverage::checked_anything() const {
  return std::accumulate(rules.begin(), rules.end(), comparisons) >
         rules[index_of(fatal_cause({}).rule)];
}

bool Coverage::checked_a_copy() const {
  using namespace judging;
  return rules[index_of(rule_broken(Aspect::values, {Action::transfer}))] > 0;
}

}  // namespace memspace
