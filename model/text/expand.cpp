#include "model/text/expand.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "model/text/variables.h"
#include "topology/support/words.h"

namespace memspace {
namespace text {
namespace {

constexpr std::uint64_t characters_per_repeated_line = 32;  // on average, at the limit

struct Directive {
  enum class Kind : std::uint8_t { param, repeat, if_, end };
  Kind kind{};
  std::string_view rest;  // after its word
  std::size_t end = 0;    // of a block, the position of its `end`
};

std::pair<std::string_view, std::string_view> split_word(std::string_view text) {
  const std::size_t length = std::min(text.find_first_of(" \t="), text.size());
  return {text.substr(0, length), without_blanks(text.substr(length))};
}

std::optional<Directive> directive_of(std::string_view code) {
  constexpr std::array<std::string_view, 4> words{"param", "repeat", "if", "end"};
  const auto [word, rest] = split_word(code);
  const auto* found = std::find(words.begin(), words.end(), lower_case(word.substr(0, 7)));
  if (found == words.end() || rest.starts_with('=')) return std::nullopt;  // `end = record q`
  return Directive{static_cast<Directive::Kind>(found - words.begin()), rest};
}

class Expander {
 public:
  using Visit = std::function<void(std::string_view, int)>;

  Expander(const std::vector<std::string_view>& lines, const std::string& origin,
           const Parameters& parameters, std::uint64_t most_repeated)
      : lines_{lines}, origin_{origin}, parameters_{parameters}, most_repeated_{most_repeated} {}

  void run(const Visit& visit) {
    try {
      match_blocks();
      walk(0, lines_.size(), nullptr);  // counts, so that too large a program is refused at once
      if (unused_parameter().empty()) {
        variables_ = {};
        repeated_ = 0;
        return walk(0, lines_.size(), &visit);
      }
    } catch (const InputError& error) {
      throw InputError{origin_, static_cast<int>(at_ + 1), error.what() + indices()};
    }
    throw InputError{
        fmt::format("{}: has no param '{}'; {}", origin_, unused_parameter(),
                    suggest(unused_parameter(), {declared_.begin(), declared_.end()}))};
  }

 private:
  std::string_view code(std::size_t position) const {
    return without_blanks(lines_[position].substr(0, lines_[position].find('#')));
  }

  void match_blocks() {
    std::vector<std::size_t> open;
    for (at_ = 0; at_ < lines_.size(); ++at_) {
      written_ += lines_[at_].size();
      if (!open.empty() && lines_[at_].size() > max_repeated_line_length) {
        throw InputError{
            fmt::format("a line in a block is over {} characters long; move it outside",
                        max_repeated_line_length)};
      }
      const auto directive = directive_of(code(at_));
      if (const auto [word, rest] = split_word(code(at_));
          lower_case(word.substr(0, 9)) == "compiled" && !rest.starts_with('=')) {
        open.push_back(at_);
      }
      if (!directive) continue;
      // A compiled group is a block, but its two lines are ops.
      if (directive->kind == Directive::Kind::end && !open.empty() &&
          !directives_.contains(open.back())) {
        open.pop_back();
        continue;
      }
      directives_[at_] = *directive;
      if (directive->kind == Directive::Kind::param) {
        if (!open.empty()) throw InputError{"a param is inside a block; move it to the top"};
      } else if (directive->kind != Directive::Kind::end) {
        open.push_back(at_);
        if (open.size() > max_block_depth)
          throw InputError{
              fmt::format("blocks are nested over {} deep; flatten them", max_block_depth)};
      } else {
        if (open.empty()) throw InputError{"this 'end' closes nothing; remove it"};
        if (!directive->rest.empty())
          throw InputError{"'end' stands alone; remove what follows it"};
        directives_[open.back()].end = at_;
        open.pop_back();
      }
    }
    if (open.empty()) return;
    at_ = open.back();
    throw InputError{"this block is never closed; add a line 'end'"};
  }

  void walk(std::size_t first, std::size_t last, const Visit* visit) {
    for (std::size_t position = first; position < last; ++position) {
      at_ = position;
      const auto found = directives_.find(position);
      if (found == directives_.end()) {
        if (visit != nullptr) emit(position, *visit);
        continue;
      }
      const Directive& directive = found->second;
      if (directive.kind == Directive::Kind::param) {
        declare(directive.rest);
        continue;
      }
      if (directive.kind == Directive::Kind::repeat) {
        repeat(position, directive, visit);
      } else if (variables_.holds(directive.rest)) {
        walk(position + 1, directive.end, visit);
      }
      position = directive.end;
    }
  }

  void emit(std::size_t position, const Visit& visit) {
    const std::string line = variables_.substitute(code(position));
    const std::uint64_t most_growth = most_repeated_ * characters_per_repeated_line;
    emitted_ += line.size();
    if (emitted_ > written_ + most_growth) {
      throw InputError{fmt::format(
          "repeats and params add over {} characters; lower a count, or shorten the names",
          most_growth)};
    }
    visit(line, static_cast<int>(position + 1));
  }

  void declare(std::string_view text) {
    const auto [name, rest] = split_word(text);
    const std::string_view value =
        without_blanks(rest.substr(rest.starts_with('=') ? 1 : rest.size()));
    if (value.empty()) throw InputError{"the param has no default; write param NAME = VALUE"};
    const auto given = parameters_.find(std::string{name});
    variables_.define(name,
                      given != parameters_.end() ? given->second : variables_.substitute(value));
    declared_.emplace(name);
  }

  // `repeat COUNT`, or `repeat NAME in COUNT`.
  void repeat(std::size_t position, const Directive& directive, const Visit* visit) {
    const auto [word, after] = split_word(directive.rest);
    const bool indexed = lower_case(split_word(after).first) == "in";
    if (!indexed &&
        (word.empty() ||
         (!after.empty() && std::isalnum(static_cast<unsigned char>(word.back())) != 0 &&
          std::isalnum(static_cast<unsigned char>(after.front())) != 0))) {
      throw InputError{"the repeat is not understood; write 'repeat i in 80', or 'repeat 80'"};
    }
    const std::int64_t count =
        variables_.number(indexed ? split_word(after).second : directive.rest);
    if (count < 0)
      throw InputError{fmt::format("the repeat runs {} times; give a count of 0 or more", count)};
    const std::uint64_t length = directive.end - position;
    if (static_cast<std::uint64_t>(count) > (most_repeated_ - repeated_) / length) {
      throw InputError{fmt::format("repeats make over {} lines; lower the count", most_repeated_)};
    }
    repeated_ += count * length;
    for (std::int64_t i = 0; i < count; ++i) {
      if (indexed) {
        variables_.define(word, std::to_string(i));
        indices_.emplace_back(word, i);
      }
      walk(position + 1, directive.end, visit);
      if (indexed) {
        variables_.forget(word);
        indices_.pop_back();
      }
    }
  }

  std::string indices() const {
    std::string text;
    for (const auto& [name, value] : indices_)
      text += fmt::format("{}{} = {}", text.empty() ? " (at " : ", ", name, value);
    return text.empty() ? text : text + ")";
  }

  std::string unused_parameter() const {
    for (const auto& [name, value] : parameters_) {
      if (!declared_.contains(name)) return name;
    }
    return "";
  }

  const std::vector<std::string_view>& lines_;
  const std::string& origin_;
  const Parameters& parameters_;
  std::uint64_t most_repeated_;
  std::uint64_t repeated_ = 0;
  std::uint64_t written_ = 0;  // characters, before expansion
  std::uint64_t emitted_ = 0;  // and after
  std::map<std::size_t, Directive> directives_;
  std::set<std::string> declared_;
  TextVariables variables_;
  std::vector<std::pair<std::string_view, std::int64_t>> indices_;
  std::size_t at_ = 0;
};

}  // namespace

bool declares_parameter(std::string_view line, std::string_view name) {
  const auto directive = directive_of(without_blanks(line));
  return directive && directive->kind == Directive::Kind::param &&
         split_word(directive->rest).first == name;
}

void expand(const std::vector<std::string_view>& lines, const std::string& origin,
            const Parameters& parameters, std::uint64_t most_repeated,
            const std::function<void(std::string_view, int)>& visit) {
  Expander{lines, origin, parameters, most_repeated}.run(visit);
}

}  // namespace text

Parameters parse_parameters(const std::vector<std::string>& settings) {
  Parameters parameters;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == setting.size()) {
      throw InputError{fmt::format("--set cannot be '{}'; write NAME=VALUE", setting)};
    }
    parameters[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return parameters;
}

}  // namespace memspace
