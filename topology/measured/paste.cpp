#include "topology/measured/paste.h"

#include <fmt/format.h>
#include <memspace/error.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <regex>
#include <span>
#include <sstream>

#include "topology/import/smi_matrix.h"
#include "topology/support/arithmetic.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

// Table rules, emphasis and colour codes separate words as blanks do. Quote marks are dropped.
std::vector<std::string> pasted_words(std::string line) {
  for (const char* blank : {"\xC2\xA0", "\xE2\x80\xAF", "\x1B", "|", "**", "`"})
    boost::replace_all(line, blank, " ");
  for (std::size_t at = line.find('['); at != std::string::npos; at = line.find('[', at + 1)) {
    const std::size_t code = colour_code_length(std::string_view{line}.substr(at));
    line.replace(at, code, code, ' ');
  }
  line.erase(0, line.find_first_not_of(" \t>#"));
  if (line.find_first_not_of(" \t\r-:") == std::string::npos) return {};
  std::istringstream stream{line};
  return {std::istream_iterator<std::string>{stream}, {}};
}

// What a logger or `srun --label` puts first: the time, or the number of the task.
std::size_t prefix_length(const std::string& line) {
  static const std::regex prefix{
      R"(\[?\d{4}-\d\d-\d\d[T ][\d:.,+]+Z?\]?|\[[\d:. ]+\]| *\d+:(?!\S))"};
  constexpr std::size_t longest = 48;
  const std::string start = line.substr(0, longest);
  std::smatch found;
  std::regex_search(start, found, prefix, std::regex_constants::match_continuous);
  return found.empty() ? 0 : found.length();
}

// 3, or GPU3.
std::optional<int> part_number(const std::string& word) {
  const std::string lower = lower_case(word);
  return number_after(lower.starts_with("gpu") ? "gpu" : "", lower);
}

bool is_blank_cell(const std::string& word) {
  const std::string lower = lower_case(word);
  return lower == "n/a" || lower == "na" || lower == "-" || lower == "nan" || lower == "-nan" ||
         lower == "inf";
}

std::vector<int> columns_of(const PastedLine& line) {
  const auto first = std::find_if(line.words.begin(), line.words.end(), part_number);
  if (first - line.words.begin() > 2) return {};
  std::vector<int> columns;
  for (auto word = first; word != line.words.end(); ++word) {
    const auto number = part_number(*word);
    if (!number || (!columns.empty() && *number <= columns.back())) return {};
    columns.push_back(*number);
  }
  return columns;
}

}  // namespace

std::optional<int> PastedLine::number_after(std::string_view key) const {
  const std::size_t at = text.find(key);
  if (at == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view{text}.substr(at + key.size());
  if (rest.starts_with(' ')) rest.remove_prefix(1);
  const std::size_t sign = rest.starts_with('-') ? 1 : 0;
  return parse_number<int>(rest.substr(0, rest.find_first_not_of("0123456789", sign)));
}

std::string PastedLine::words_from(std::size_t first) const {
  return fmt::to_string(fmt::join(std::span{words}.subspan(std::min(first, words.size())), " "));
}

Paste::Paste(const std::string& text, std::string origin, Readings& readings)
    : text_{text}, origin_{std::move(origin)}, readings_{readings} {
  constexpr std::size_t longest_line = 4096;  // the widest matrix needs half of this
  std::istringstream stream{text};
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    PastedLine pasted{.number = ++number,
                      .words = pasted_words(line.substr(prefix_length(line), longest_line))};
    pasted.text = lower_case(pasted.words_from(0));
    if (!pasted.words.empty()) lines_.push_back(std::move(pasted));
  }
}

bool Paste::heads_matrix(std::size_t at) const {
  return at < lines_.size() && !columns_of(lines_[at]).empty();
}

bool Paste::read_row(std::size_t at, Matrix& matrix) {
  if (at >= lines_.size()) return false;
  const PastedLine& line = lines_[at];
  const auto row = part_number(line.words.front());
  if (!row || (!matrix.cells.empty() && *row <= matrix.cells.back().row)) return false;
  const std::size_t cells = line.words.size() - 1;
  const bool last = at + 1 == lines_.size();
  // A row that ends the text in mid-number has fewer decimals than the cell before.
  const auto decimals = [](const std::string& word) {
    return word.size() - std::min(word.size(), word.find('.'));
  };
  const std::string& end = line.words.back();
  const bool clipped = last && text_.ends_with(end) && cells > 1 && parse_number<double>(end) &&
                       decimals(end) < decimals(line.words[cells - 1]);
  if (last && (cells < matrix.columns.size() || clipped)) {
    note(line.number, "this row is cut short, and is left out");
    return false;
  }
  if (cells != matrix.columns.size()) {
    fail(line.number, fmt::format("this row has {} figures for {} columns; paste the matrix "
                                  "without wrapping or cutting its lines",
                                  cells, matrix.columns.size()));
  }
  check_part(*row, line.number);
  for (std::size_t i = 0; i < cells; ++i)
    matrix.cells.push_back({*row, matrix.columns[i], line.number, line.words[i + 1]});
  return true;
}

std::optional<Matrix> Paste::matrix_after(std::size_t& at, std::size_t within) {
  std::size_t head = at + 1;
  while (head < at + within && !heads_matrix(head)) ++head;
  if (heads_matrix(head)) {
    Matrix matrix{.columns = columns_of(lines_[head])};
    check_part(matrix.columns.back(), lines_[head].number);
    read_.insert(head);
    while (read_row(head + 1, matrix)) read_.insert(++head);
    if (!matrix.cells.empty()) {
      at = head;
      return matrix;
    }
  }
  note(lines_[at].number, "no matrix follows this title; paste it with its row of column numbers");
  return std::nullopt;
}

void Paste::note_unread_matrices() {
  for (std::size_t at = 0; at + 1 < lines_.size(); ++at) {
    const std::vector<std::string>& row = lines_[at + 1].words;
    const std::size_t columns = columns_of(lines_[at]).size();
    if (!read_.contains(at) && columns > 1 && row.size() == columns + 1 && row.front() == "0")
      note(lines_[at].number, "this matrix has no title that is known, and is left out");
  }
}

std::optional<double> Paste::figure(const std::string& word, int line) const {
  constexpr double most = 1e12;
  if (is_blank_cell(word)) return std::nullopt;
  const auto value = parse_number<double>(word);
  if (!value || !(*value >= 0 && *value < most)) {
    fail(line, fmt::format("'{:.40}' is not a figure; {}", word,
                           word.find(',') != std::string::npos
                               ? "write it with a decimal point and no comma, as the tool does"
                               : "paste the output as the tool printed it"));
  }
  return value;
}

void Paste::add(Measurement measurement, const std::string& word, double unit) {
  const auto value = figure(word, measurement.line);
  if (!value) return;
  if (readings_.measurements.size() == max_measurements) {
    fail(measurement.line,
         fmt::format("there are over {} figures; keep one run of each test", max_measurements));
  }
  for (const Transfer& transfer : measurement.timed) {
    for (const Place& place : {transfer.from, transfer.to}) {
      if (place.names_a_node()) add_node(place.number, measurement.line);
      if (!place.names_a_node()) add_gpu(place.number, "", measurement.line);
    }
  }
  measurement.file = origin_;
  measurement.value = *value * unit;
  if (*value < 1e-6 || measurement.bytes == 0) measurement.left_out = "it is printed as zero";
  readings_.measurements.push_back(std::move(measurement));
}

void Paste::check_part(int number, int line) const {
  if (number >= 0 && number < max_measured_parts) return;
  fail(line, fmt::format("device or node {} is not from 0 to {}; give the output of one host",
                         number, max_measured_parts - 1));
}

void Paste::add_gpu(int number, const std::string& model, int line) {
  check_part(number, line);
  std::string& known = readings_.gpus[number];
  if (known.empty()) known = model;
  if (!model.empty() && lower_case(model) != lower_case(known)) {
    fail(line, fmt::format("GPU {} is '{:.60}' here and '{:.60}' before; keep the runs of one "
                           "machine, with its GPUs in one order",
                           number, model, known));
  }
}

void Paste::add_node(int number, int line) {
  check_part(number, line);
  readings_.nodes.insert(number);
}

void Paste::set_peer_access(int a, int b, bool access, int line) {
  add_gpu(a, "", line);
  add_gpu(b, "", line);
  if (a == b) return;
  // A copy goes directly only if both may reach the other.
  readings_.peer_access.try_emplace(std::minmax(a, b), true).first->second &= access;
}

void Paste::note(int line, const std::string& text) {
  constexpr std::size_t most_notes = 100;
  if (readings_.notes.size() < most_notes)
    readings_.notes.push_back(fmt::format("{}:{}: {}", origin_, line, text));
}

void Paste::fail(int line, const std::string& message) const {
  throw InputError{origin_, line, message};
}

}  // namespace memspace::topo
