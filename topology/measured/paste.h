// A tool's output as people paste it: among prompts, quote marks, colour codes and other output.
#pragma once

#include <string_view>
#include <utility>

#include "topology/measured/measurement.h"

namespace memspace::topo {

struct PastedLine {
  int number = 0;
  std::vector<std::string> words;  // as written
  std::string text;                // the words in lower case, with one space between them

  bool has(std::string_view part) const { return text.find(part) != std::string::npos; }
  bool starts(std::string_view start) const { return text.starts_with(start); }
  // The whole number that follows the first `key`, after any space.
  std::optional<int> number_after(std::string_view key) const;
  // The words from that one on, as written.
  std::string words_from(std::size_t first) const;
};

// A table whose rows and columns are numbered parts.
struct Matrix {
  struct Cell {
    int row = 0;
    int column = 0;
    int line = 0;
    std::string word;
  };
  std::vector<int> columns;
  std::vector<Cell> cells;  // row by row

  std::size_t rows() const { return cells.size() / columns.size(); }
};

class Paste {
 public:
  // The text must outlive this.
  Paste(const std::string& text, std::string origin, Readings& readings);

  const std::string& text() const { return text_; }
  const std::string& origin() const { return origin_; }
  Readings& readings() const { return readings_; }
  // Those that have words.
  const std::vector<PastedLine>& lines() const { return lines_; }

  // Whether lines()[at] is the head of a matrix: up to two words, then the columns' numbers.
  bool heads_matrix(std::size_t at) const;
  // Reads the matrix whose head is among the `within` lines after lines()[at], and moves `at` to
  // its last row. Gives nothing, and a note, if the paste ends or goes on to something else first.
  std::optional<Matrix> matrix_after(std::size_t& at, std::size_t within = 1);
  // Notes each matrix that matrix_after() has not been asked for.
  void note_unread_matrices();

  // A figure as printed. Nothing for N/A and the like, which are not zero.
  std::optional<double> figure(const std::string& word, int line) const;
  // Records a figure, in units of so many bytes a second, or seconds, unless it is N/A.
  void add(Measurement measurement, const std::string& word, double unit);
  void add_gpu(int number, const std::string& model, int line);
  void add_node(int number, int line);
  void set_peer_access(int a, int b, bool access, int line);

  void note(int line, const std::string& text);
  [[noreturn]] void fail(int line, const std::string& message) const;

 private:
  bool read_row(std::size_t at, Matrix& matrix);
  void check_part(int number, int line) const;

  const std::string& text_;
  std::string origin_;
  Readings& readings_;
  std::vector<PastedLine> lines_;
  std::set<std::size_t> read_;  // the lines of the matrices that have been read
};

// What the amdgpu driver gives as the weight, or NUMA distance, of one xGMI link.
constexpr double xgmi_hop_distance = 15;

// Each adds what its tool printed, wherever in the paste that is.
void read_nvbandwidth(Paste& paste, std::optional<int> gpus);
void read_nvbandwidth_json(Paste& paste);
void read_p2p_test(Paste& paste);
void read_bandwidth_test(Paste& paste);
void read_rocm_bandwidth_test(Paste& paste);
void read_rocm_smi(Paste& paste);
void read_mlc(Paste& paste);

}  // namespace memspace::topo
