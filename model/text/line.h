// One line of a program, cut into words and options.
#pragma once

#include <memspace/shape.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "topology/support/words.h"

namespace memspace::text {

// `[result =] verb word... key=value...`. Every error is an InputError without a file or line.
class Line {
 public:
  explicit Line(std::string_view text);

  bool blank() const { return verb_.empty() && !result_; }
  const std::optional<std::string>& result() const { return result_; }
  const std::string& verb() const { return verb_; }  // in lower case

  bool has_word() const { return next_word_ < words_.size(); }
  const std::string& next_word() const { return words_[next_word_]; }
  // The next word. `what` says what it should be, if it is missing.
  std::string word(std::string_view what);
  std::optional<std::string> option(std::string_view key);
  std::string required_option(std::string_view key);
  // Which of `choices` the option is.
  std::optional<std::size_t> choice(std::string_view key, const std::vector<std::string>& choices);
  std::optional<bool> flag(std::string_view key);

  // The options asked for so far no longer count as asked for.
  void forget_keys() { known_keys_.clear(); }
  // Refuses whatever has not been asked for.
  void finish() const;

 private:
  std::optional<std::string> result_;
  std::string verb_;
  std::vector<std::string> words_;
  std::size_t next_word_ = 0;
  std::vector<std::pair<std::string, std::string>> options_;
  std::vector<std::string> known_keys_;
};

// The position of `word` among `choices`, in any letter case. `what` names it in the error.
std::size_t parse_choice(const std::string& word, const std::vector<std::string>& choices,
                         std::string_view what);
// `1,2,3`, perhaps in brackets.
std::vector<std::string> split_list(std::string_view text);
// The name of one of a backend's ways to do an op, in lower case.
std::string parse_spelling(std::string_view text);
std::uint64_t parse_count(std::string_view text, std::uint64_t most = UINT64_MAX);
Dims parse_offsets(std::string_view text);
Dims parse_extents(std::string_view text);  // none negative

}  // namespace memspace::text
