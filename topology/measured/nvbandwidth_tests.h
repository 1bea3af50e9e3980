// The experiment behind each figure of nvbandwidth, which its text and its JSON both need.
#pragma once

#include "topology/measured/paste.h"

namespace memspace::topo {

// A test by its name, or by the key on a SUM line, which may end in such as _read1 or _total.
class NvbandwidthTest {
 public:
  // Nothing if no such test is known.
  static std::optional<NvbandwidthTest> named(const std::string& key);

  // Whether its matrix has a row for each GPU, not one row in all.
  bool pairwise() const { return pattern_ == Pattern::pair; }
  bool needs_peers() const { return pairwise() || pattern_ == Pattern::fan; }
  // `sum_over` is given if each cell holds the sum of so many.
  void record(Paste& paste, const Matrix& matrix, std::optional<int> sum_over = {}) const;

 private:
  enum class Pattern : std::uint8_t { host, all_hosts, pair, fan, local };

  Measurement experiment(const Matrix::Cell& cell, const Matrix& matrix,
                         const Readings& readings) const;

  std::string key_;
  Pattern pattern_ = Pattern::host;
  bool inwards_ = false;  // towards the GPU of the column
  bool both_ways_ = false;
  bool summed_ = false;  // the figure is of both directions
  bool latency_ = false;
  bool by_kernel_ = false;
};

// Records "0: NVIDIA H800 (00000000:0c:00)" as that GPU's model.
void add_nvbandwidth_device(Paste& paste, const std::string& entry, int line);

}  // namespace memspace::topo
