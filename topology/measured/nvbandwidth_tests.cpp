#include "topology/measured/nvbandwidth_tests.h"

#include "topology/support/arithmetic.h"

namespace memspace::topo {

std::optional<NvbandwidthTest> NvbandwidthTest::named(const std::string& key) {
  using enum Pattern;
  struct Start {
    const char* text;
    Pattern pattern;
    bool inwards;
  };
  // In a read, the row's GPU fetches from the column's, whatever the arrow in the title says.
  static constexpr Start starts[] = {{"host_to_device_", host, true},
                                     {"host_device_latency", host, true},
                                     {"device_to_host_", host, false},
                                     {"host_to_all_", all_hosts, true},
                                     {"all_to_host_", all_hosts, false},
                                     {"device_to_device_memcpy_read", pair, false},
                                     {"device_to_device_memcpy_write", pair, true},
                                     {"device_to_device_bidirectional_memcpy_read", pair, false},
                                     {"device_to_device_bidirectional_memcpy_write", pair, true},
                                     {"device_to_device_latency", pair, false},
                                     {"all_to_one_write", fan, true},
                                     {"all_to_one_read", fan, false},
                                     {"one_to_all_write", fan, false},
                                     {"one_to_all_read", fan, true},
                                     {"device_local_copy", local, false}};
  const auto has = [&](const char* part) { return key.find(part) != std::string::npos; };
  for (const Start& start : starts) {
    if (!key.starts_with(start.text)) continue;
    NvbandwidthTest test;
    test.key_ = key;
    test.pattern_ = start.pattern;
    test.inwards_ = start.inwards != (key.ends_with("_read2") || key.ends_with("_write2"));
    test.both_ways_ = has("bidirectional");
    // Before there were three matrices, kernels gave the sum and copy engines one direction.
    test.summed_ =
        test.both_ways_ && test.pairwise() && (key.ends_with("_total") || key.ends_with("_sm"));
    test.latency_ = has("latency");
    test.by_kernel_ = has("_sm");
    return test;
  }
  return std::nullopt;
}

Measurement NvbandwidthTest::experiment(const Matrix::Cell& cell, const Matrix& matrix,
                                        const Readings& readings) const {
  const auto with = [&](Place other, int gpu) {
    return inwards_ ? Transfer{other, on_gpu(gpu)} : Transfer{on_gpu(gpu), other};
  };
  const auto with_host = [&](int gpu) { return with({Place::Sort::pinned_near_gpu, gpu}, gpu); };
  Measurement one{.test = key_, .line = cell.line, .bytes = 512 << 20, .by_kernel = by_kernel_};
  if (latency_) one.quantity = Measurement::Quantity::load_seconds;
  if (pattern_ == Pattern::host || pattern_ == Pattern::all_hosts) {
    one.timed = {with_host(cell.column)};
  } else if (pattern_ != Pattern::fan) {
    one.timed = {with(on_gpu(pairwise() ? cell.row : cell.column), cell.column)};
  }
  for (const int other : matrix.columns) {
    if (other == cell.column) continue;
    if (pattern_ == Pattern::fan && readings.are_peers(other, cell.column).value_or(true))
      one.timed.push_back(with(on_gpu(other), cell.column));
    if (pattern_ != Pattern::all_hosts) continue;
    one.beside.push_back(with_host(other));
    if (both_ways_) one.beside.push_back(with_host(other).reversed());
  }
  if (both_ways_ && !one.timed.empty())
    (summed_ ? one.timed : one.beside).push_back(one.timed.front().reversed());
  return one;
}

void NvbandwidthTest::record(Paste& paste, const Matrix& matrix,
                             std::optional<int> sum_over) const {
  paste.readings().tools.insert("nvbandwidth");
  for (const Matrix::Cell& cell : matrix.cells) {
    paste.add_gpu(cell.column, "", cell.line);
    if (pairwise()) {
      if (cell.row == cell.column) continue;
      // Early releases print 0.00 for a pair that they skip.
      const bool timed = paste.figure(cell.word, cell.line).value_or(0) > 0;
      paste.set_peer_access(cell.row, cell.column, timed, cell.line);
      if (!timed) continue;
    }
    Measurement one = experiment(cell, matrix, paste.readings());
    one.mean = sum_over.has_value();
    if (!one.timed.empty())
      paste.add(std::move(one), cell.word, (latency_ ? 1e-9 : 1e9) / sum_over.value_or(1));
  }
}

void add_nvbandwidth_device(Paste& paste, const std::string& entry, int line) {
  const std::size_t colon = entry.find(": ");
  const auto number = parse_number<int>(std::string_view{entry}.substr(0, colon));
  if (!number || colon == std::string::npos) return;
  const std::string model = entry.substr(colon + 2);
  paste.add_gpu(*number, model.substr(0, model.find(" (")), line);
}

}  // namespace memspace::topo
