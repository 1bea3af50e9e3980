// Reads what `nvbandwidth --json` prints.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "topology/measured/nvbandwidth_tests.h"

namespace memspace::topo {
namespace {

using Json = nlohmann::json;

class NvbandwidthJson {
 public:
  explicit NvbandwidthJson(Paste& paste) : paste_{paste}, text_{paste.text()} {}

  void read() {
    std::istringstream stream{text_};
    constexpr std::string_view key = "\"nvbandwidth\"";
    for (std::size_t at = text_.find(key); at != std::string::npos; at = text_.find(key, at + 1)) {
      const std::size_t start = text_.find_last_not_of(" \t\r\n", at - 1);
      if (at == 0 || start == std::string::npos || text_[start] != '{') continue;
      move_to(start);
      stream.seekg(static_cast<std::streamoff>(start));
      try {
        Json document;
        stream >> document;
        end_ = at = static_cast<std::size_t>(stream.tellg());
        read_run(document.at("nvbandwidth"));
      } catch (const Json::parse_error& error) {
        move_to(std::min(text_.size(), start + error.byte) - 1);
        paste_.fail(line_, "nvbandwidth's JSON is cut short or damaged here; copy all of it again");
      } catch (const Json::exception& error) {
        paste_.fail(line_, fmt::format("this is not as nvbandwidth writes its JSON ({:.100}); copy "
                                       "all of it again",
                                       error.what()));
      }
      if (at-- >= text_.size()) return;
    }
  }

 private:
  void move_to(std::size_t offset) {
    if (offset <= offset_) return;
    const std::string_view passed = std::string_view{text_}.substr(offset_, offset - offset_);
    line_ += static_cast<int>(std::ranges::count(passed, '\n'));
    offset_ = offset;
  }

  void read_run(const Json& run) {
    paste_.readings().tools.insert("nvbandwidth");
    if (run.contains("GPU Device list")) {
      for (const Json& device : run.at("GPU Device list"))
        add_nvbandwidth_device(paste_, device.get<std::string>(), line_);
    }
    for (const Json& entry : run.at("testcases")) read_test(entry);
  }

  void read_test(const Json& entry) {
    std::string name = entry.at("name").get<std::string>();
    // The parser keeps no positions, so a test's line is that of its name.
    move_to(
        std::min(std::string_view{text_}.substr(0, end_).find('"' + name + '"', offset_), end_));
    const auto test = NvbandwidthTest::named(name);
    const std::string status = entry.value("status", "");
    if (status == "Waived") {
      if (test && test->needs_peers()) paste_.readings().no_peer_access = true;
    } else if (!entry.contains("bandwidth_matrix") || !test) {
      paste_.note(line_, fmt::format("the test '{:.60}' {}, and is left out", name,
                                     test ? "has no figures" : "is not known"));
    } else {
      // A test of both directions appends three matrices, of which the last is their sum.
      const bool total =
          test->pairwise() &&
          entry.value("bandwidth_description", "").find("Total") != std::string::npos;
      NvbandwidthTest::named(total ? name + "_total" : name)
          .value()
          .record(paste_, matrix_of(entry.at("bandwidth_matrix"), total));
    }
  }

  Matrix matrix_of(const Json& rows, bool last_square) const {
    Matrix matrix;
    const std::size_t width = rows.at(0).size();
    for (std::size_t column = 0; column < width; ++column)
      matrix.columns.push_back(static_cast<int>(column));
    const std::size_t first = last_square && rows.size() > width ? rows.size() - width : 0;
    for (std::size_t row = first; row < rows.size(); ++row) {
      if (rows.at(row).size() != width)
        paste_.fail(line_, "the rows of this test's matrix differ in length; copy all of it again");
      for (const int column : matrix.columns) {
        const Json& cell = rows.at(row).at(column);
        matrix.cells.push_back({static_cast<int>(row - first), column, line_,
                                cell.is_null()     ? "N/A"
                                : cell.is_number() ? cell.dump()
                                                   : cell.get<std::string>()});
      }
    }
    return matrix;
  }

  Paste& paste_;
  const std::string& text_;
  std::size_t offset_ = 0;
  int line_ = 1;         // of offset_
  std::size_t end_ = 0;  // of the run being read
};

}  // namespace

void read_nvbandwidth_json(Paste& paste) { NvbandwidthJson{paste}.read(); }

}  // namespace memspace::topo
