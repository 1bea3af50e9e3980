// Reads what bandwidthTest, of the CUDA samples, prints: its tables, and its --csv lines.
#include <fmt/core.h>

#include <algorithm>

#include "topology/measured/paste.h"
#include "topology/support/arithmetic.h"
#include "topology/support/words.h"

namespace memspace::topo {
namespace {

class BandwidthTestReader {
 public:
  explicit BandwidthTestReader(Paste& paste) : paste_{paste} {}

  void read() {
    for (const PastedLine& line : paste_.lines()) {
      if (line.words.size() == 2 && unit_ > 0 && std::isdigit(line.text.front() & 0xFF) != 0) {
        record(line, line.words[0], line.words[1], unit_);
        continue;
      }
      const bool was_device = std::exchange(after_device_, false);
      unit_ = 0;
      if (line.starts("device ") && line.words.size() > 2 && line.words[1].ends_with(':')) {
        if (!was_device) devices_.clear();
        if (line.number_after("device")) devices_.push_back(&line);
        after_device_ = true;
      } else if (line.has("bandwidthtest-") && line.has("bandwidth =")) {
        read_csv(line);
      } else if (line.has(" bandwidth, ") && line.has("device(s)")) {
        direction_ = line.has("host to device")   ? "H2D"
                     : line.has("device to host") ? "D2H"
                                                  : "D2D";
        summed_over_ = line.number_after("bandwidth,").value_or(1);
      } else if (line.has(" memory transfers")) {
        pageable_ = line.has("pageable");
      } else if (line.has("transfer size (bytes)")) {
        unit_ = unit_of(line);
      }
    }
  }

 private:
  // The releases that print MB/s divide by 2^20.
  static double unit_of(const PastedLine& line) { return line.has("mb/s") ? 0x1p20 : 1e9; }

  void read_csv(const PastedLine& line) {
    const auto value_of = [&](std::string_view key) {
      for (std::size_t i = 0; i + 3 < line.words.size(); ++i) {
        if (lower_case(line.words[i]) == key && line.words[i + 1] == "=") return line.words[i + 2];
      }
      return std::string{};
    };
    if (value_of("size").empty() && &line == &paste_.lines().back())
      return paste_.note(line.number, "this line is cut short, and is left out");
    direction_ = line.has("-h2d") ? "H2D" : line.has("-d2h") ? "D2H" : "D2D";
    pageable_ = line.has("-paged");
    summed_over_ = line.number_after("numdevsused =").value_or(1);
    record(line, value_of("size"), value_of("bandwidth"), unit_of(line));
  }

  std::vector<int> gpus_of(const PastedLine& line) {
    std::vector<int> gpus;
    for (const PastedLine* device : devices_) {
      gpus.push_back(device->number_after("device").value());
      paste_.add_gpu(gpus.back(), device->words_from(2), device->number);
    }
    if (std::ssize(gpus) == summed_over_) return gpus;
    paste_.add_gpu(summed_over_ - 1, "", line.number);
    gpus.clear();
    for (int gpu = 0; gpu < summed_over_; ++gpu) gpus.push_back(gpu);
    return gpus;
  }

  void record(const PastedLine& line, const std::string& size, const std::string& rate,
              double unit) {
    const auto bytes = parse_number<std::uint64_t>(size);
    if (!bytes) {
      paste_.fail(line.number, fmt::format("'{:.40}' is not a size in bytes; paste the output as "
                                           "the tool printed it",
                                           size));
    }
    if (direction_.empty())
      return paste_.note(line.number, "no title says which way this copy went; it is left out");
    // Every rate is printed with one decimal.
    if (paste_.text().ends_with(rate) && &line == &paste_.lines().back() &&
        rate.find('.') >= rate.size() - 1)
      return paste_.note(line.number, "this row is cut short, and is left out");
    paste_.readings().tools.insert("bandwidthTest");
    const bool local = direction_ == "D2D";
    // With --device=all it times one GPU after the other, and prints the sum.
    for (const int gpu : gpus_of(line)) {
      const Transfer upload{{local       ? Place::Sort::gpu
                             : pageable_ ? Place::Sort::pageable_near_gpu
                                         : Place::Sort::pinned_near_gpu,
                             gpu},
                            on_gpu(gpu)};
      paste_.add({.test = direction_ + (local       ? ""
                                        : pageable_ ? " pageable"
                                                    : " pinned"),
                  .line = line.number,
                  .bytes = *bytes,
                  .timed = {direction_ == "D2H" ? upload.reversed() : upload},
                  .counts = local ? 2 : 1,
                  .mean = summed_over_ > 1},
                 rate, unit / summed_over_);
    }
  }

  Paste& paste_;
  std::vector<const PastedLine*> devices_;  // of this run
  bool after_device_ = false;
  std::string direction_;
  bool pageable_ = false;
  int summed_over_ = 1;
  double unit_ = 0;  // 0 outside a table
};

}  // namespace

void read_bandwidth_test(Paste& paste) { BandwidthTestReader{paste}.read(); }

}  // namespace memspace::topo
