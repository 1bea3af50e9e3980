// Reads the text that nvbandwidth prints.
#include <fmt/core.h>

#include <cmath>

#include "topology/measured/nvbandwidth_tests.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

class NvbandwidthReader {
 public:
  NvbandwidthReader(Paste& paste, std::optional<int> gpus)
      : paste_{paste}, lines_{paste.lines()}, gpus_{gpus} {}

  void read() {
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      const PastedLine& line = lines_[at];
      if (line.starts("device ") && line.words.size() > 2 && line.words[1].ends_with(':')) {
        devices_.push_back(&line);
      } else if (line.starts("running ") && line.words.size() == 2) {
        running_ = line.text.substr(8, line.text.find('.') - 8);
        started_ = at;
      } else if (line.starts("waived") || line.starts("waiving ")) {
        read_waiver(line, at);
      } else if (line.has("(column)") && (line.has("(gb/s)") || line.has("(ns)")) &&
                 !line.has("\"")) {
        read_matrix(at);
      } else if (is_sum(at) && !summed_.contains(at)) {
        sums_.push_back(&line);
      }
    }
    if (!found_ && sums_.empty()) return;
    for (const PastedLine* line : devices_)
      add_nvbandwidth_device(paste_, line->words_from(1), line->number);
    for (const PastedLine* line : sums_) read_sum(*line);
  }

 private:
  bool is_sum(std::size_t at) const {
    return at < lines_.size() && lines_[at].starts("sum ") && lines_[at].words.size() == 3 &&
           NvbandwidthTest::named(lower_case(lines_[at].words[1]));
  }

  // A test between GPUs is waived if no two have peer access. Later releases do not name it.
  void read_waiver(const PastedLine& line, std::size_t at) {
    const bool named = line.starts("waiving ") && line.words.size() == 2;
    const auto test = NvbandwidthTest::named(named                ? line.text.substr(8)
                                             : started_ + 1 == at ? running_
                                                                  : "");
    if (test && test->needs_peers()) paste_.readings().no_peer_access = true;
  }

  // Several tests share each title, so this gives the plainest of them.
  static std::string key_by_title(const PastedLine& title, const Matrix& matrix) {
    const std::string engine = title.has(" sm ") ? "_sm" : "_ce";
    if (title.has("local gpu")) return "device_local_copy";
    if (title.has("cpu(row) -> ")) return "host_to_device_memcpy" + engine;
    if (title.has("cpu(row) <- ")) return "device_to_host_memcpy" + engine;
    if (matrix.rows() == 1) return "";
    if (title.has("gpu(row) -> ")) return "device_to_device_memcpy_read" + engine;
    return title.has("gpu(row) <- ") ? "device_to_device_memcpy_write" + engine : "";
  }

  void read_matrix(std::size_t& at) {
    const PastedLine& title = lines_[at];
    std::string key = std::exchange(running_, "");
    for (const char* part : {"read1", "read2", "write1", "write2", "total"}) {
      if (key.empty() || !title.has(fmt::format("(column) {} bandwidth", part)) ||
          key.find("bidirectional") == std::string::npos)
        continue;
      if (!title.has("total")) running_ = key;
      key += fmt::format("_{}", part);
    }
    const auto matrix = paste_.matrix_after(at);
    if (!matrix) return;
    found_ = true;
    if (is_sum(at + 1)) {
      summed_.insert(at + 1);
      if (key.empty()) key = lower_case(lines_[at + 1].words[1]);
    }
    if (key.empty() && !(key = key_by_title(title, *matrix)).empty())
      paste_.note(title.number, fmt::format("no line names this test; it is taken for {}", key));
    if (const auto test = NvbandwidthTest::named(key)) {
      test->record(paste_, *matrix);
    } else {
      paste_.note(title.number,
                  fmt::format("the test '{:.60}' is not known, and is left out", key));
    }
  }

  // Behind a switch, all GPUs together write to one at the rate of one pair.
  std::string likely_count() const {
    const auto sum_of = [&](std::string_view key) {
      for (const PastedLine* line : sums_) {
        if (line->words[1] == key) return paste_.figure(line->words[2], line->number).value_or(0);
      }
      return 0.0;
    };
    const double others =
        sum_of("device_to_device_memcpy_write_ce") / sum_of("all_to_one_write_ce");
    if (!(others > 1.5 && others < max_measured_parts)) return "";
    return fmt::format(" (their ratios suggest {})", std::lround(others) + 1);
  }

  int gpu_count(const PastedLine& line) const {
    const auto& known = paste_.readings().gpus;
    if (!known.empty()) return std::max(known.rbegin()->first + 1, gpus_.value_or(0));
    if (!gpus_) {
      paste_.fail(line.number,
                  fmt::format("the SUM lines do not say how many GPUs they are over{}; give the "
                              "number with --gpus, or paste the matrices too",
                              likely_count()));
    }
    return *gpus_;
  }

  void read_sum(const PastedLine& line) {
    const auto test = NvbandwidthTest::named(lower_case(line.words[1])).value();
    if (paste_.figure(line.words[2], line.number).value_or(0) == 0) return;
    Matrix matrix;
    const int count = gpu_count(line);
    paste_.add_gpu(count - 1, "", line.number);
    for (int gpu = 0; gpu < count; ++gpu) matrix.columns.push_back(gpu);
    for (int row = 0; row < (test.pairwise() ? count : 1); ++row) {
      for (const int column : matrix.columns) {
        if (!test.pairwise() ||
            (row != column && paste_.readings().are_peers(row, column).value_or(true)))
          matrix.cells.push_back({row, column, line.number, line.words[2]});
      }
    }
    if (&line == sums_.front()) {
      paste_.note(line.number, fmt::format("each SUM without its matrix is split evenly over {} "
                                           "GPUs, or over their pairs",
                                           count));
    }
    test.record(paste_, matrix, static_cast<int>(matrix.cells.size()));
  }

  Paste& paste_;
  const std::vector<PastedLine>& lines_;
  std::optional<int> gpus_;
  std::string running_;  // the test whose matrix comes next
  std::size_t started_ = 0;
  bool found_ = false;
  std::vector<const PastedLine*> devices_;
  std::set<std::size_t> summed_;         // SUM lines that follow their matrix
  std::vector<const PastedLine*> sums_;  // and those that do not
};

}  // namespace

void read_nvbandwidth(Paste& paste, std::optional<int> gpus) {
  NvbandwidthReader{paste, gpus}.read();
}

}  // namespace memspace::topo
