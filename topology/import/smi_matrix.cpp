#include "topology/import/smi_matrix.h"

#include <fmt/core.h>
#include <memspace/error.h>

#include <algorithm>
#include <sstream>

#include "topology/import/import.h"
#include "topology/import/xml.h"
#include "topology/support/arithmetic.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

using Words = std::vector<std::string>;

// Everything that is not part of a word separates: blanks, table rules, quote marks, colour codes.
Words words_of(std::string_view line) {
  Words words{""};
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (const std::size_t code = colour_code_length(line.substr(at))) at += code - 1;
    const bool letter = std::isalnum(static_cast<unsigned char>(c)) != 0;
    const bool goes_on =  // as in "0-7, 16-23"
        std::isdigit(static_cast<unsigned char>(c)) != 0 && words.size() > 1 &&
        words.back().empty() && words[words.size() - 2].ends_with(',');
    if (goes_on) words.pop_back();
    if (letter ||
        (!words.back().empty() && std::string_view{"_-,/"}.find(c) != std::string_view::npos)) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  for (std::string& word : words) word = lower_case(word);
  return words;
}

bool names_a_gpu(const std::string& word) { return number_after("gpu", word).has_value(); }

bool is_cell(const std::string& word) {
  static const Words plain{"x", "pix", "pxb", "phb", "node", "sys", "soc"};
  return number_after("nv", word).value_or(0) > 0 || std::ranges::count(plain, word) > 0;
}

struct SmiHeader {
  std::vector<int> gpus;
  std::size_t columns = 0;                        // GPUs and NICs
  std::vector<std::string SmiRow::*> affinities;  // the columns after those
};

SmiHeader header_of(const Words& words) {
  SmiHeader header;
  auto word = std::find_if(words.begin(), words.end(), names_a_gpu);
  for (; word != words.end() && names_a_gpu(*word); ++word)
    header.gpus.push_back(*number_after("gpu", *word));
  header.columns = header.gpus.size();
  for (; word != words.end() && *word != "cpu" && *word != "numa" && *word != "gpu"; ++word)
    ++header.columns;
  for (; word != words.end(); ++word) {
    if (*word == "affinity")
      header.affinities.push_back(word[-1] == "cpu" ? &SmiRow::cpu_affinity
                                                    : &SmiRow::numa_affinity);
    if (*word == "id") header.affinities.push_back(&SmiRow::gpu_numa_id);
  }
  return header;
}

class MatrixFinder {
 public:
  MatrixFinder(const std::string& text, const std::string& origin)
      : lines_{text}, origin_{origin} {}

  std::optional<std::vector<SmiRow>> find() {
    std::optional<InputError> first_error;
    std::optional<std::vector<SmiRow>> found;
    next_line();
    while (!words_.empty()) {
      const SmiHeader header = header_of(words_);
      next_line();
      if (!starts_matrix(header)) continue;
      const int line = number_;
      std::vector<SmiRow> rows;
      try {
        rows = read_rows(header);
      } catch (const InputError& error) {
        if (!first_error) first_error = error;  // a report may hold other matrices, as of -p2p
        continue;
      }
      if (found && rows != *found) {
        throw InputError{origin_, line, "this is a second matrix, of another machine; keep one"};
      }
      found = std::move(rows);
    }
    if (!found && first_error) throw InputError{*first_error};
    return found;
  }

 private:
  static constexpr std::size_t longest_line = 64 << 10;

  // Skips lines without words. At the end, leaves none.
  void next_line() {
    words_.clear();
    for (std::string line; words_.empty() && std::getline(lines_, line); ++number_) {
      words_ = words_of(std::string_view{line}.substr(0, longest_line));
    }
  }

  // What follows the name of this GPU on the line.
  std::optional<Words> row_of(int gpu) const {
    const auto label = std::find_if(words_.begin(), words_.end(), names_a_gpu);
    if (label == words_.end() || number_after("gpu", *label) != gpu) return std::nullopt;
    return Words{label + 1, words_.end()};
  }

  bool starts_matrix(const SmiHeader& header) const {
    if (header.gpus.empty()) return false;
    if (header.gpus.size() > 1 && !header.affinities.empty()) return true;
    const auto row = row_of(header.gpus.front());
    return row && !row->empty() && row->front() == "x";
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError{origin_, number_,
                     fmt::format("{}; paste the whole matrix without wrapping its lines: {}", cause,
                                 import_formats)};
  }

  std::vector<SmiRow> read_rows(const SmiHeader& header) {
    if (header.columns > max_import_parts)
      fail(fmt::format("the matrix has over {} columns", max_import_parts));
    std::vector<SmiRow> rows;
    std::size_t width = 0;
    for (const int gpu : header.gpus) {
      if (!rows.empty()) next_line();
      const auto words = row_of(gpu);
      if (!words) fail(fmt::format("the matrix is cut short: the row of GPU{} is missing", gpu));
      if (words->size() < header.columns || (lines_.eof() && words->size() < width)) {
        fail(fmt::format("the row of GPU{} is cut short", gpu));
      }
      width = words->size();
      rows.push_back(read_row(header, gpu, *words));
      check_against_earlier(rows);
    }
    return rows;
  }

  SmiRow read_row(const SmiHeader& header, int gpu, const Words& words) const {
    SmiRow row{.gpu = gpu};
    for (std::size_t i = 0; i < header.columns; ++i) {
      if (!is_cell(words[i]))
        fail(fmt::format(
            "'{:.40}' in the row of GPU{} is none of X, NV#, PIX, PXB, PHB, NODE and SYS", words[i],
            gpu));
      row.cells.push_back(words[i] == "soc" ? "sys" : words[i]);
    }
    // With a cell left blank there is no telling which of the affinities the others are.
    if (words.size() != header.columns + header.affinities.size()) return row;
    for (std::size_t i = 0; i < header.affinities.size(); ++i) {
      if (words[header.columns + i] != "n/a") row.*header.affinities[i] = words[header.columns + i];
    }
    return row;
  }

  void check_against_earlier(const std::vector<SmiRow>& rows) const {
    const SmiRow& row = rows.back();
    const std::size_t last = rows.size() - 1;
    if (row.cells[last] != "x")
      fail(fmt::format("the row of GPU{} has no X in its own column", row.gpu));
    for (std::size_t i = 0; i < last; ++i) {
      if (rows[i].gpu == row.gpu) fail(fmt::format("GPU{} has two rows", row.gpu));
      if (row.cells[i] == "x" || row.cells[i] != rows[i].cells[last]) {
        fail(fmt::format("the rows of GPU{} and GPU{} disagree on what joins them", rows[i].gpu,
                         row.gpu));
      }
    }
  }

  std::istringstream lines_;
  const std::string& origin_;
  Words words_;
  int number_ = 0;
};

}  // namespace

std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with('[')) return 0;
  const std::size_t end = text.substr(0, 16).find_first_not_of("0123456789;", 1);
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

std::optional<int> number_after(std::string_view prefix, std::string_view word) {
  if (!word.starts_with(prefix)) return std::nullopt;
  word.remove_prefix(prefix.size());
  if (word.size() > 6) return std::nullopt;
  return parse_number<unsigned>(word);
}

std::optional<std::vector<SmiRow>> find_smi_matrix(const std::string& text,
                                                   const std::string& origin) {
  return MatrixFinder{text, origin}.find();
}

}  // namespace memspace::topo
