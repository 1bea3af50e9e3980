// Times layout equivalence beside visiting the elements, and the HLO check at two sizes.
// Run it from the root of the source tree.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "model/hlo/check.h"
#include "model/offsets.h"
#include "topology/support/files.h"

namespace memspace {
namespace {

void equivalence(benchmark::State& state, const std::string& dims, const char* a, const char* b) {
  const Shape first = parse_shape(dims + a), second = parse_shape(dims + b);
  for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(equivalent(first, second));
  state.SetLabel(equivalent(first, second) ? "equivalent" : "different");
}
// Each has about 2^40 elements.
BENCHMARK_CAPTURE(equivalence, idle_tile, "u8[8589934592,128]", "{1,0:T(8,128)}", "");
BENCHMARK_CAPTURE(equivalence, second_level, "u8[1048576,1048576]", "{1,0:T(8,128)(2,1)}",
                  "{1,0:T(8,128)(4,1)}");
BENCHMARK_CAPTURE(equivalence, ragged_merge, "u8[1048577,1048583]", "{1,0:T(*,128)(8,128)L(1024)}",
                  "{1,0:T(*,1024)}");
BENCHMARK_CAPTURE(equivalence, commuting_transposes, "u8[1005306552331]",
                  "{0:T(100160063)(10037,1)(*,*,*,100460333)(10007,1)}",
                  "{0:T(100460333)(10007,1)(*,*,*,100160063)(10037,1)}");

void visiting_1024_elements(benchmark::State& state) {
  const Shape a = parse_shape("u8[8,128]{1,0:T(8,128)}"), b = parse_shape("u8[8,128]");
  for ([[maybe_unused]] auto round : state) {
    Dims index(2, 0);
    do {
      benchmark::DoNotOptimize(element_offset(a, index) == element_offset(b, index));
    } while (next_index(index, a.dims));
  }
}
BENCHMARK(visiting_1024_elements);

// The computations of a real dump, again and again under new names.
std::string module_of_size(std::size_t bytes) {
  std::string sample = read_text("model/tests/data/hlo/jax_transformer.hlo", hlo::max_file_bytes);
  sample.erase(0, sample.find("\n%"));
  sample.erase(sample.find("ENTRY "), std::string_view{"ENTRY "}.size());
  std::string text;
  for (int copy = 0; text.size() < bytes; ++copy) {
    for (const char c : sample) text += c == '%' ? fmt::format("%c{}.", copy) : std::string{c};
  }
  return text;
}

void hlo_megabytes(benchmark::State& state) {
  const std::string text = module_of_size(static_cast<std::size_t>(state.range(0)) * 1'000'000);
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(hlo::check(hlo::read_module(text, "bench")).checked);
  }
}
BENCHMARK(hlo_megabytes)->Arg(5)->Arg(50)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace memspace

BENCHMARK_MAIN();
