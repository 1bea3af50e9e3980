#include "tools/bench/cases.h"

#include <algorithm>
#include <sstream>

#include "topology/support/files.h"

namespace memspace::bench {
namespace {

// `order` lists the source's axes as the target has them, from major to minor.
Case transposition(const std::string& id, const std::string& extents, const std::string& order) {
  Shape source = parse_shape("f32[" + extents + "]"), target = source;
  const Dims axes = parse_shape("f32[" + order + "]").dims;
  target.layout.minor_to_major.assign(axes.rbegin(), axes.rend());
  return {"ttc", id, source, target};
}

// Each is about as large as one of the 57, so that no cache holds it.
std::vector<Case> ragged_cases() {
  const auto ragged = [](const char* name, const std::string& array, const char* from,
                         const char* to, int source_skew = 0, int target_skew = 0) {
    return Case{"ragged",    name,       parse_shape(array + from), parse_shape(array + to),
                source_skew, target_skew};
  };
  const char *nchw = "{3,2,1,0}", *nhwc = "{1,3,2,0}", *tiled = "{1,0:T(8,128)(2,1)}";
  return {
      ragged("odd-2d", "f32[7001,7333]", "", "{0,1}"),
      ragged("odd-3d", "f32[367,379,373]", "", "{0,1,2}"),
      ragged("odd-5d", "f32[31,37,29,41,37]", "", "{1,4,0,3,2}"),
      ragged("odd-runs", "f32[1201,1153,37]", "", "{2,0,1}"),
      ragged("power-of-two", "f32[8192,8192]", "", "{0,1}"),
      ragged("off-by-an-element", "f32[7264,7264]", "", "{0,1}", 4, 12),
      ragged("off-by-a-byte", "f32[384,355,384]", "", "{0,1,2}", 1, 3),
      ragged("dense-off-by-a-byte", "u8[200000001]", "", "", 1, 3),
      ragged("1-byte", "u8[14001,14503]", "", "{0,1}"),
      ragged("2-byte", "bf16[10007,10211]", "", "{0,1}"),
      ragged("8-byte", "f64[5003,5101]", "", "{0,1}"),
      ragged("16-byte", "c128[3571,3607]", "", "{0,1}"),
      ragged("nchw-to-nhwc-f32", "f32[341,3,224,224]", nchw, nhwc),
      ragged("nhwc-to-nchw-f32", "f32[341,3,224,224]", nhwc, nchw),
      ragged("nchw-to-nhwc-u8", "u8[751,3,299,299]", nchw, nhwc),
      ragged("nhwc-to-nchw-u8", "u8[751,3,299,299]", nhwc, nchw),
      ragged("to-tiles", "bf16[10240,10240]", "", tiled),
      ragged("from-tiles", "bf16[10240,10240]", tiled, ""),
      ragged("to-tiles-odd", "bf16[10007,10211]", "", tiled),
      ragged("from-tiles-odd", "bf16[10007,10211]", tiled, ""),
  };
}

}  // namespace

std::vector<Case> plain_cases() {
  const auto window = [](const char* set, const char* name, const char* array, Dims strides) {
    Case test{set, name, parse_shape(array), parse_shape(array)};
    test.source.layout.strides = std::move(strides);
    return test;
  };
  return {
      window("contiguous", "2d", "f32[7264,7264]", {}),
      window("rectangular", "long-rows", "f32[7264,7264]", {8192, 1}),
      window("rectangular", "short-rows", "f32[800000,64]", {80, 1}),
      window("rectangular", "3d", "f32[367,379,373]", {400 * 400, 400, 1}),
  };
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  std::istringstream table{read_text(MEMSPACE_TRANSPOSES, 1 << 20)};
  for (std::string line; std::getline(table, line);) {
    std::string id, rank, order, extents;
    std::istringstream{line} >> id >> rank >> order >> extents;
    if (!id.starts_with('#') && id != "id") cases.push_back(transposition(id, extents, order));
  }
  std::ranges::move(ragged_cases(), std::back_inserter(cases));
  return cases;
}

}  // namespace memspace::bench
