// Reads what rocm-bandwidth-test prints: its matrices, and its tables by size for one pair.
#include <fmt/core.h>

#include <algorithm>

#include "topology/measured/paste.h"
#include "topology/support/arithmetic.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

// Its devices are the NUMA nodes and then the GPUs, numbered together.
class RocmBandwidthReader {
 public:
  explicit RocmBandwidthReader(Paste& paste) : paste_{paste}, lines_{paste.lines()} {}

  void read() {
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      const PastedLine& line = lines_[at];
      if (line.starts("device: ") && !line.has("pcibusid")) {
        read_device(line);
      } else if (line.starts("inter-device ") ||
                 (line.has("directional copy ") && line.has("bandwidth gb/s"))) {
        // A legend may come between the title and the matrix.
        if (auto matrix = paste_.matrix_after(at, 2)) matrices_.emplace_back(&line, *matrix);
      } else if (line.has("src device id:") && at + 1 < lines_.size()) {
        pairs_.push_back(at);
        for (const PastedLine* end : {&line, &lines_[at + 1]}) {
          if (const auto id = end->number_after("device id:")) is_gpu_[*id] = end->has("type: gpu");
        }
      }
    }
    if (matrices_.empty() && pairs_.empty()) return;
    paste_.readings().tools.insert("rocm-bandwidth-test");
    for (const auto& [title, matrix] : matrices_) {
      if (title->has("bandwidth")) find_nodes(matrix);
    }
    for (const auto& [id, named] : models_)
      paste_.add_gpu(place_of(id).number, named.first, named.second);
    for (const auto& [title, matrix] : matrices_) read_matrix(*title, matrix);
    for (const std::size_t at : pairs_) read_sizes(at);
  }

 private:
  // A GPU has its bus address after its name, and a processor has only a name.
  void read_device(const PastedLine& line) {
    const auto id = line.number_after("device:");
    if (!id) return;
    const std::string rest = line.words_from(2);
    const std::size_t comma = rest.find(',');
    is_gpu_[*id] = comma != std::string::npos && rest.find(':', comma) != std::string::npos;
    if (is_gpu_[*id]) models_[*id] = {rest.substr(0, comma), line.number};
  }

  // Without the list of devices: device 0 is a node, and no copy between nodes is timed.
  void find_nodes(const Matrix& matrix) {
    for (const Matrix::Cell& cell : matrix.cells) {
      if (cell.row == 0)
        is_gpu_.try_emplace(cell.column, paste_.figure(cell.word, cell.line).has_value());
    }
  }

  Place place_of(int id) const {
    const auto gpu = std::ranges::find_if(is_gpu_, [](const auto& entry) { return entry.second; });
    if (gpu == is_gpu_.end() || id < gpu->first) return {Place::Sort::pinned_on_node, id};
    return on_gpu(id - gpu->first);
  }

  Measurement copy(int from, int to, bool both_ways, int line) const {
    const Transfer transfer{place_of(from), place_of(to)};
    Measurement one{.test = both_ways ? "bidirectional copy" : "unidirectional copy",
                    .line = line,
                    .bytes = 64 << 20,
                    .timed = {transfer},
                    .counts = from == to ? 2 : 1};
    if (both_ways) one.timed.push_back(transfer.reversed());
    if (transfer.from.names_a_node() && transfer.to.names_a_node())
      one.left_out = "it is a copy between host buffers";
    return one;
  }

  void read_matrix(const PastedLine& title, const Matrix& matrix) {
    std::map<int, double> nearest;  // by GPU: the distance to its node
    Readings& readings = paste_.readings();
    for (const Matrix::Cell& cell : matrix.cells) {
      const Transfer pair{place_of(cell.row), place_of(cell.column)};
      if (title.has("bandwidth")) {
        const bool both_ways = !title.has("unidirectional");
        // One run gives the cells on both sides of the diagonal.
        if (!both_ways || cell.row <= cell.column || matrix.cells.front().row > cell.column)
          paste_.add(copy(cell.row, cell.column, both_ways, cell.line), cell.word, 1e9);
      } else if (title.has("link type")) {
        if (pair.between_gpus() && lower_case(cell.word) == "x")
          readings.xgmi.insert(std::minmax(pair.from.number, pair.to.number));
      } else if (const auto value = paste_.figure(cell.word, cell.line)) {
        if (title.has("access") && pair.between_gpus())
          paste_.set_peer_access(pair.from.number, pair.to.number, *value != 0, cell.line);
        if (!title.has("distance")) continue;
        if (pair.between_gpus() && *value == xgmi_hop_distance)
          readings.xgmi.insert(std::minmax(pair.from.number, pair.to.number));
        if (pair.from.names_a_node() || !pair.to.names_a_node()) continue;
        const auto [least, fresh] = nearest.try_emplace(pair.from.number, *value);
        if (!fresh && *value >= least->second) continue;
        least->second = *value;
        paste_.add_gpu(pair.from.number, "", cell.line);
        paste_.add_node(pair.to.number, cell.line);
        readings.node_of_gpu[pair.from.number] = pair.to.number;
      }
    }
  }

  // Rows such as "4 KB  5.440  0.753  5.440  0.753": the mean time and rate, then the best.
  void read_sizes(std::size_t at) {
    const auto from = lines_[at].number_after("device id:");
    const auto to = lines_[at + 1].number_after("dst device id:");
    if (!from || !to || at + 2 >= lines_.size() || !lines_[at + 2].starts("data size"))
      return paste_.note(lines_[at].number, "no table of sizes follows this title");
    if (models_.empty() && at == pairs_.front())
      paste_.note(lines_[at].number, "no line lists the devices; the first GPU named is gpu0");
    const bool both_ways = at > 0 && lines_[at - 1].has("bidirectional");
    const std::map<std::string, std::uint64_t> units{{"bytes", 1}, {"kb", 1024}, {"mb", 1 << 20}};
    for (at += 3; at < lines_.size() && lines_[at].words.size() > 1; ++at) {
      const PastedLine& line = lines_[at];
      const auto count = parse_number<std::uint32_t>(line.words[0]);
      const auto unit = units.find(lower_case(line.words[1]));
      if (!count || unit == units.end()) return;
      if (line.words.size() != 6) {
        if (at + 1 == lines_.size())
          return paste_.note(line.number, "this row is cut short, and is left out");
        paste_.fail(line.number,
                    "this row does not have two times and two rates; paste the table "
                    "without wrapping or cutting its lines");
      }
      Measurement one = copy(*from, *to, both_ways, line.number);
      one.bytes = *count * unit->second;
      const bool too_coarse = one.bytes < 1024;  // the rate has too few digits
      if (too_coarse) one.quantity = Measurement::Quantity::copy_seconds;
      paste_.add(std::move(one), line.words[too_coarse ? 4 : 5], too_coarse ? 1e-6 : 1e9);
    }
  }

  Paste& paste_;
  const std::vector<PastedLine>& lines_;
  std::map<int, bool> is_gpu_;
  std::map<int, std::pair<std::string, int>> models_;  // of GPUs, each with its line
  std::vector<std::pair<const PastedLine*, Matrix>> matrices_;
  std::vector<std::size_t> pairs_;  // where tables by size start
};

}  // namespace

void read_rocm_bandwidth_test(Paste& paste) { RocmBandwidthReader{paste}.read(); }

}  // namespace memspace::topo
